//! The host's OpenAPI document, generated from the tables of operations and tools.

use crate::operation::OPERATIONS;
use schemars::generate::SchemaSettings;
use serde_json::{Map, Value, json};
use substrate_tools::{ProblemSchema, Tool};

pub fn document() -> Value {
    let mut settings = SchemaSettings::draft2020_12();
    settings.definitions_path = "/components/schemas".into();
    let mut generator = settings.into_generator();
    let content = |schema: Value| json!({"application/json": {"schema": schema}});
    let problem = generator.subschema_for::<ProblemSchema>();
    let refusal =
        json!({"type": "object", "properties": {"error": problem}, "required": ["error"]});

    let mut paths = Map::new();
    let health = json!({"operationId": "health", "security": [], "responses": {"200": {"description": "The host is up."}}});
    let attach = json!({"operationId": "attach", "responses": {"200": {"description": "An empty body that never ends. A managed host lives while one is open."}}});
    paths.insert("/attach".into(), json!({"get": attach}));
    paths.insert("/health".into(), json!({"get": health}));
    for operation in OPERATIONS {
        let request = content((operation.request)(&mut generator).into());
        let response = content((operation.response)(&mut generator).into());
        let post = json!({
            "operationId": operation.name,
            "description": operation.description,
            "requestBody": {"required": true, "content": request},
            "responses": {
                "200": {"description": "Done.", "content": response},
                "default": {"description": "Refused or failed.", "content": content(refusal.clone())},
            },
        });
        paths.insert(format!("/v1/{}", operation.name), json!({"post": post}));
    }
    let mut schemas = generator.take_definitions(true);
    for tool in Tool::ALL {
        let mut schema = tool.schema();
        schema.insert("description".into(), tool.description().into());
        schemas.insert(format!("{}Input", tool.name()), schema.into());
    }
    json!({
        "openapi": "3.1.0",
        "info": {"title": "Substrate tool host", "version": env!("CARGO_PKG_VERSION")},
        "security": [{"token": []}],
        "paths": paths,
        "components": {
            "schemas": schemas,
            "securitySchemes": {"token": {"type": "http", "scheme": "bearer"}},
        },
    })
}
