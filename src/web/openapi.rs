//! The API's description, made from its routes and the types that they send and take.

use axum::Json;
use axum::routing::MethodRouter;
use schemars::generate::SchemaSettings;
use schemars::{JsonSchema, Schema, SchemaGenerator};
use serde_json::{Map, Value, json};

use super::{Served, api};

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

pub async fn document() -> Json<Value> {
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
        "servers": [{"url": "."}],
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

    fn describe(&self, schemas: &mut SchemaGenerator) -> Value {
        let mut parameters = Vec::new();
        let in_path = self.path.split('/');
        for name in in_path.filter_map(|part| part.strip_prefix('{')?.strip_suffix('}')) {
            parameters.push(
                json!({"name": name, "in": "path", "required": true, "schema": {"type": "string"}}),
            );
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
        json!({"summary": self.summary, "parameters": parameters, "responses": responses})
    }
}
