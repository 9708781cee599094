//! The API's description, made from its routes and the types that they send and take.

use axum::routing::MethodRouter;
use axum::{Extension, Json};
use schemars::generate::SchemaSettings;
use schemars::{JsonSchema, Schema, SchemaGenerator};
use serde_json::{Map, Value, json};

use super::{Served, Stores, api};

/// The query of a route that takes no parameters.
#[derive(JsonSchema)]
pub struct NoQuery {}

pub struct Route {
    pub path: &'static str,
    pub handler: MethodRouter<Served>,
    summary: &'static str,
    query: fn(&mut SchemaGenerator) -> Schema,
    reply: fn(&mut SchemaGenerator) -> Schema,
}

/// The address of the routes is relative to the document's, so that it holds under any prefix.
pub async fn document() -> Json<Value> {
    describe_api(json!({"url": "../v1"}))
}

pub async fn document_of_all_clusters(Extension(stores): Extension<Stores>) -> Json<Value> {
    let names = Vec::from_iter(stores.iter().filter_map(|store| store.name()));
    describe_api(json!({
        "url": "../../clusters/{cluster}/api/v1",
        "variables": {"cluster": {"enum": names, "default": names.first()}},
    }))
}

fn describe_api(server: Value) -> Json<Value> {
    let mut settings = SchemaSettings::draft2020_12().for_serialize();
    settings.definitions_path = "/components/schemas".into();
    let mut schemas = settings.into_generator();
    let mut paths = Map::new();
    for route in api::routes() {
        paths.insert(
            route.path.into(),
            json!({"get": route.describe(&mut schemas)}),
        );
    }

    Json(json!({
        "openapi": "3.1.0",
        "info": {"title": "lagtail", "version": crate::VERSION},
        "servers": [server],
        "paths": paths,
        "components": {"schemas": schemas.take_definitions(true)},
    }))
}

impl Route {
    pub fn new<Query: JsonSchema, Reply: JsonSchema>(
        path: &'static str,
        summary: &'static str,
        handler: MethodRouter<Served>,
    ) -> Self {
        Self {
            path,
            handler,
            summary,
            query: Query::json_schema,
            reply: SchemaGenerator::subschema_for::<Reply>,
        }
    }

    /// What a generated client calls it, such as `get_group_lag`.
    fn operation(&self) -> String {
        let path = self
            .path
            .replace("groups/{group}", "group")
            .replace("topics/{topic}", "topic");
        format!("get{}", path.replace('/', "_"))
    }

    fn describe(&self, schemas: &mut SchemaGenerator) -> Value {
        let mut parameters = Vec::new();
        let in_path = self.path.split('/');
        for name in in_path.filter_map(|part| part.strip_prefix('{')?.strip_suffix('}')) {
            parameters.push(
                json!({"name": name, "in": "path", "required": true, "schema": {"type": "string"}}),
            );
        }
        if self.path.contains("{group}") {
            let description =
                "The group's name, if that is empty or only dots. The path then has a dash.";
            parameters.push(json!({"name": "name", "in": "query", "description": description, "schema": {"type": "string"}}));
        }
        let query = (self.query)(schemas);
        let in_query = query.get("properties").and_then(Value::as_object);
        for (name, schema) in in_query.into_iter().flatten() {
            parameters.push(json!({"name": name, "in": "query", "schema": schema}));
        }

        let reply = (self.reply)(schemas);
        let error = json!({
            "type": "object",
            "required": ["error"],
            "properties": {"error": {"type": "string"}},
        });
        let responses = json!({
            "200": {"description": self.summary, "content": {"application/json": {"schema": reply}}},
            "default": {
                "description": "Why there is no answer",
                "content": {"application/json": {"schema": error}},
            },
        });
        json!({"operationId": self.operation(), "summary": self.summary, "parameters": parameters, "responses": responses})
    }
}
