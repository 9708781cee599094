//! lagtail's HTTP routes.

mod api;
mod page;
mod scrape;
mod security;
mod server;

use std::sync::Arc;

use axum::Router;
use axum::extract::State;
use axum::http::{HeaderValue, StatusCode, header};
use axum::middleware::{from_fn_with_state, map_response};
use axum::response::Response;
use axum::routing::get;
pub use security::WebSecurity;
pub use server::serve;
use tower_http::CompressionLevel;
use tower_http::compression::CompressionLayer;

use crate::config::WebConfig;
use crate::metrics::Selection;
use crate::store::Store;

pub fn router(
    store: Arc<Store>,
    selection: Selection,
    web: &WebConfig,
    security: Arc<WebSecurity>,
) -> Router {
    let scrapes = Arc::new(scrape::Scrapes::new(store.clone(), selection));
    let mut router = Router::new()
        .route(&web.metrics_path, get(scrape::answer).with_state(scrapes))
        .route("/healthz", get("ok"))
        .route("/readyz", get(readiness));
    if web.ui {
        router = router
            .nest("/api/v1", api::routes())
            .route("/groups/{group}", get(page::group));
    }
    if web.metrics_path != "/" {
        let pointer = format!("lagtail serves metrics at {}\n", web.metrics_path);
        router = router.route(
            "/",
            if web.ui {
                get(page::list)
            } else {
                get(pointer)
            },
        );
    }
    router
        .with_state(store)
        .layer(map_response(forbid_scripts))
        .layer(from_fn_with_state(security, security::admit))
        .layer(CompressionLayer::new().quality(CompressionLevel::Fastest))
}

async fn readiness(State(store): State<Arc<Store>>) -> (StatusCode, String) {
    match store.unready_reason() {
        Some(reason) => (StatusCode::SERVICE_UNAVAILABLE, format!("{reason}\n")),
        None => (StatusCode::OK, "ok".into()),
    }
}

/// A second line of defence: every reply holds text from other people's programs.
async fn forbid_scripts(mut response: Response) -> Response {
    let policy = "default-src 'none'; style-src 'unsafe-inline'; img-src data:; form-action \
                  'self'; base-uri 'none'";
    response.headers_mut().insert(
        header::CONTENT_SECURITY_POLICY,
        HeaderValue::from_static(policy),
    );
    response.headers_mut().insert(
        header::X_CONTENT_TYPE_OPTIONS,
        HeaderValue::from_static("nosniff"),
    );
    response
}

/// Work that follows the number of groups stays off the threads that serve connections.
async fn aside<T: Send + 'static>(work: impl FnOnce() -> T + Send + 'static) -> T {
    tokio::task::spawn_blocking(work)
        .await
        .expect("a panic ends the process")
}
