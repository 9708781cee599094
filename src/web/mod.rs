//! lagtail's HTTP routes.

mod ahead;
mod api;
mod audience;
mod gzip;
mod openapi;
mod outbox;
mod page;
mod scrape;
mod security;
mod server;
mod tls;

use std::sync::{Arc, LazyLock};

use axum::extract::{FromRef, State};
use axum::http::{HeaderValue, StatusCode, header};
use axum::middleware::{from_fn_with_state, map_request_with_state, map_response};
use axum::response::{IntoResponse, Redirect, Response};
use axum::routing::{MethodRouter, get};
use axum::{Extension, Router};
pub use security::WebSecurity;
pub use server::serve;
use tokio::sync::Semaphore;
use tower_http::catch_panic::CatchPanicLayer;

use self::audience::Audience;
use self::outbox::Outbox;
use self::scrape::Scrapes;
use crate::config::WebConfig;
use crate::history::History;
use crate::hosts::Hosts;
use crate::metrics::Selection;
use crate::store::Store;

/// A panic on a thread of this name fails one request, and not the process.
pub const THREAD_NAME: &str = "web";

/// One without a name, or one for each cluster in the file's list.
pub type Stores = Arc<[Arc<Store>]>;

/// What the routes of one cluster answer from.
#[derive(Clone)]
pub struct Served {
    pub store: Arc<Store>,
    pub history: Option<Arc<History>>,
    /// Those who read the history take turns among themselves, so a slow disk holds up no other.
    history_turn: Arc<Semaphore>,
}

impl Served {
    pub fn new(store: Arc<Store>, history: Option<Arc<History>>) -> Self {
        Self {
            store,
            history,
            history_turn: Arc::new(Semaphore::new(1)),
        }
    }

    async fn with_the_history<T: Send + 'static>(
        &self,
        work: impl FnOnce(&Store, Option<&History>) -> T + Send + 'static,
    ) -> T {
        let Self {
            store,
            history,
            history_turn,
        } = self.clone();
        in_turn(&history_turn, move || work(&store, history.as_deref())).await
    }
}

impl FromRef<Served> for Arc<Store> {
    fn from_ref(served: &Served) -> Self {
        served.store.clone()
    }
}

pub fn router(
    clusters: &[Served],
    selection: Selection,
    web: &WebConfig,
    security: Arc<WebSecurity>,
) -> Router {
    let outbox = Arc::new(Outbox::default());
    let mut router = Router::new().route("/healthz", get("ok"));
    let stores: Stores = clusters.iter().map(|served| served.store.clone()).collect();
    for served in clusters {
        router = router.merge(routes_of_a_cluster(served, &selection, web));
    }
    if stores.iter().any(|store| store.name().is_some()) {
        router = router.merge(routes_of_all_clusters(&stores, &selection, web));
    }
    if web.ui {
        router = router.fallback(page::wrong_address);
    }
    let audience = Audience {
        show_hosts: web.show_hosts,
        aliases: Hosts::by_aliases(web.alias_key.as_deref()),
    };
    let router = survive_panics(router)
        .layer(map_request_with_state(audience, audience::choose))
        .layer(Extension(stores))
        .layer(from_fn_with_state(outbox.clone(), outbox::send_in_chunks))
        .layer(Extension(outbox))
        .layer(map_response(forbid_foreign_content))
        .layer(from_fn_with_state(security, security::admit));
    gzip::compress_replies(router)
}

/// A bug in one route must not cost the scrapes.
fn survive_panics(router: Router) -> Router {
    router.layer(CatchPanicLayer::custom(|_| {
        let message = "lagtail failed on this request; its log says where";
        api::ApiError::new(StatusCode::INTERNAL_SERVER_ERROR, message).into_response()
    }))
}

fn routes_of_a_cluster(served: &Served, selection: &Selection, web: &WebConfig) -> Router {
    let store = &served.store;
    let prefix = store
        .name()
        .map_or(String::new(), |name| format!("/clusters/{name}"));
    let alone = Stores::from([store.clone()]);
    let mut router = common_routes(
        &prefix,
        alone,
        selection,
        web,
        get(page::list).with_state(store.clone()),
    );
    if let Some(name) = store.name() {
        // The page's links are relative to a path that ends in a slash.
        router = router.route(&prefix, get(Redirect::permanent(&format!("{name}/"))));
    }
    if web.ui {
        let mut pages = Router::new().nest(&format!("{prefix}/api/v1"), api::router());
        for (path, page) in page::routes() {
            if path != web.metrics_path {
                pages = pages.route(&format!("{prefix}{path}"), page);
            }
        }
        router = router.merge(pages.with_state(served.clone()));
    }
    router
}

fn routes_of_all_clusters(stores: &Stores, selection: &Selection, web: &WebConfig) -> Router {
    let overview = get(page::clusters).with_state(stores.clone());
    let router = common_routes("", stores.clone(), selection, web, overview);
    if !web.ui {
        return router;
    }
    router
        .route(
            "/api/v1/openapi.json",
            get(openapi::document_of_all_clusters),
        )
        .route("/api/v1/clusters", get(api::clusters))
        .route("/api/v1/{*route}", get(api::ask_for_a_cluster))
}

fn common_routes(
    prefix: &str,
    stores: Stores,
    selection: &Selection,
    web: &WebConfig,
    page: MethodRouter,
) -> Router {
    let scrapes = Scrapes::new(stores.clone(), selection.clone());
    let metrics_path = format!("{prefix}{}", web.metrics_path);
    let mut router = Router::new()
        .route(
            &metrics_path,
            get(scrape::answer).with_state(Arc::new(scrapes)),
        )
        .route(
            &format!("{prefix}/readyz"),
            get(readiness).with_state(stores),
        );
    if web.ui && web.metrics_path != page::SCRIPT_PATH {
        router = router.route(&format!("{prefix}{}", page::SCRIPT_PATH), get(page::script));
    }
    if web.metrics_path == "/" {
        return router;
    }
    let pointer = format!("lagtail serves metrics at {metrics_path}\n");
    router.route(
        &format!("{prefix}/"),
        if web.ui { page } else { get(pointer) },
    )
}

/// One cluster is enough, so that no other's trouble keeps its figures from being served.
async fn readiness(State(stores): State<Stores>) -> (StatusCode, String) {
    let mut reasons = String::new();
    for store in stores.iter() {
        reasons += &match (store.unready_reason(), store.name()) {
            (None, _) => return (StatusCode::OK, "ok".into()),
            (Some(reason), Some(name)) => format!("{name}: {reason}\n"),
            (Some(reason), None) => format!("{reason}\n"),
        };
    }
    (StatusCode::SERVICE_UNAVAILABLE, reasons)
}

/// A second line of defence: every reply holds text from other people's programs.
async fn forbid_foreign_content(mut response: Response) -> Response {
    let policy = "default-src 'none'; script-src 'self'; connect-src 'self'; style-src \
                  'unsafe-inline'; img-src data:; form-action 'self'; base-uri 'none'";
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

/// Work on a page or on the API stays off the threads that serve connections. Requests take turns
/// at it, since each may copy every group.
async fn aside<T: Send + 'static>(work: impl FnOnce() -> T + Send + 'static) -> T {
    static TURN: LazyLock<Arc<Semaphore>> = LazyLock::new(|| Arc::new(Semaphore::new(1)));
    in_turn(&TURN, work).await
}

/// The work keeps the turn until it ends, even if its client has gone by then.
async fn in_turn<T: Send + 'static>(
    turns: &Arc<Semaphore>,
    work: impl FnOnce() -> T + Send + 'static,
) -> T {
    let turn = turns.clone().acquire_owned().await;
    blocking(move || {
        let _turn = turn;
        work()
    })
    .await
}

async fn blocking<T: Send + 'static>(work: impl FnOnce() -> T + Send + 'static) -> T {
    tokio::task::spawn_blocking(work)
        .await
        .expect("the work of a request panicked")
}

#[tokio::test]
async fn a_client_that_goes_away_does_not_free_its_turn() {
    let turn = Arc::new(Semaphore::new(1));
    let (finish, finished) = std::sync::mpsc::channel::<()>();
    let request = in_turn(&turn, move || finished.recv());
    assert!(futures_util::FutureExt::now_or_never(request).is_none());
    assert_eq!(turn.available_permits(), 0);

    drop(finish);
    assert_eq!(in_turn(&turn, || "the next").await, "the next");
}

#[tokio::test]
async fn a_panic_costs_only_its_own_reply() {
    use hyper::service::Service;

    let lock = Arc::new(parking_lot::Mutex::new(()));
    let handler = async move |uri: http::Uri| {
        aside(move || {
            let _held = lock.lock();
            assert_eq!(uri.path(), "/sound");
        })
        .await
    };
    let service = hyper_util::service::TowerToHyperService::new(survive_panics(
        Router::new().fallback(handler),
    ));
    for (path, status) in [("/broken", 500), ("/sound", 200)] {
        let request = http::Request::get(path).body(String::new()).unwrap();
        assert_eq!(service.call(request).await.unwrap().status(), status);
    }
}
