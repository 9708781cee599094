//! The API's description, made from the types that it sends and takes.

use axum::Json;
use schemars::generate::SchemaSettings;
use schemars::{JsonSchema, SchemaGenerator};
use serde_json::{Map, Value, json};

use crate::report::{
    ClusterList, EventList, EventQuery, Group, GroupList, GroupQuery, LagHistory, LagQuery,
    Location, RebalanceList, RebalanceQuery, TopicDetail, TopicList, TopicQuery,
};

/// The query of a route that takes no parameters.
#[derive(JsonSchema)]
struct NoQuery {}

pub async fn document() -> Json<Value> {
    let mut settings = SchemaSettings::draft2020_12().for_serialize();
    settings.definitions_path = "/components/schemas".into();
    let mut api = Description {
        schemas: settings.into_generator(),
        paths: Map::new(),
    };
    api.add::<GroupQuery, GroupList>("/groups", "All groups, worst first");
    api.add::<NoQuery, Group>("/groups/{group}", "One group's findings, members and lag");
    api.add::<RebalanceQuery, RebalanceList>(
        "/groups/{group}/rebalances",
        "One group's rebalances",
    );
    api.add::<NoQuery, Location>("/groups/{group}/location", "Where a group lives");
    api.add::<LagQuery, LagHistory>("/groups/{group}/lag", "One group's past lag and rates");
    api.add::<RebalanceQuery, RebalanceList>("/rebalances", "Every group's rebalances");
    api.add::<EventQuery, EventList>("/events", "What changed, newest first");
    api.add::<TopicQuery, TopicList>("/topics", "All topics");
    api.add::<NoQuery, TopicDetail>("/topics/{topic}", "One topic, and the groups that read it");
    api.add::<NoQuery, ClusterList>(
        "/clusters",
        "All clusters. This route is not under /clusters/NAME",
    );

    Json(json!({
        "openapi": "3.1.0",
        "info": {"title": "lagtail", "version": crate::VERSION},
        "servers": [{"url": "."}],
        "paths": api.paths,
        "components": {"schemas": api.schemas.take_definitions(true)},
    }))
}

struct Description {
    schemas: SchemaGenerator,
    paths: Map<String, Value>,
}

impl Description {
    fn add<Query: JsonSchema, Reply: JsonSchema>(&mut self, path: &str, summary: &str) {
        let mut parameters = Vec::new();
        for name in path
            .split('/')
            .filter_map(|part| part.strip_prefix('{')?.strip_suffix('}'))
        {
            parameters.push(
                json!({"name": name, "in": "path", "required": true, "schema": {"type": "string"}}),
            );
        }
        let query = Query::json_schema(&mut self.schemas);
        for (name, schema) in query
            .get("properties")
            .and_then(Value::as_object)
            .into_iter()
            .flatten()
        {
            parameters.push(json!({"name": name, "in": "query", "schema": schema}));
        }

        let reply = self.schemas.subschema_for::<Reply>();
        let error = json!({
            "type": "object",
            "required": ["error"],
            "properties": {"error": {"type": "string"}},
        });
        let responses = json!({
            "200": {"description": summary, "content": {"application/json": {"schema": reply}}},
            "default": {
                "description": "Why there is no answer",
                "content": {"application/json": {"schema": error}},
            },
        });
        let operation =
            json!({"summary": summary, "parameters": parameters, "responses": responses});
        self.paths.insert(path.into(), json!({"get": operation}));
    }
}
