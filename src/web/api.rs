//! The JSON API.

use std::sync::Arc;

use axum::extract::rejection::{PathRejection, QueryRejection};
use axum::extract::{FromRequestParts, Path, Query, State};
use axum::http::request::Parts;
use axum::http::{StatusCode, header};
use axum::response::{IntoResponse, Response};
use axum::routing::get;
use axum::{Extension, Json, Router};
use serde::{Deserialize, Serialize};

use super::openapi::{NoQuery, Route};
use super::outbox::{self, Outbox};
use super::server::Connection;
use super::{Served, Stores, aside, openapi};
use crate::clock;
use crate::core::group::view::GroupDetail;
use crate::history::History;
use crate::hosts::Hosts;
use crate::report::{
    ClusterList, ConnectorList, EventList, EventQuery, Group, GroupList, GroupQuery, LagHistory,
    LagQuery, Location, PickedRebalances, RebalanceList, RebalanceQuery, TopicDetail, TopicList,
    TopicQuery,
};
use crate::store::Store;

/// A reply other than 200, with its reason in words.
pub struct ApiError {
    pub status: StatusCode,
    pub message: String,
    /// Whether another instance would know.
    pub is_elsewhere: bool,
}

impl ApiError {
    pub fn new(status: StatusCode, message: impl Into<String>) -> Self {
        Self {
            status,
            message: message.into(),
            is_elsewhere: false,
        }
    }

    fn bad_request(message: String) -> Self {
        Self::new(StatusCode::BAD_REQUEST, message)
    }

    /// `doubt` says why it may exist all the same.
    fn missing(what: &str, name: &str, doubt: Option<String>) -> Self {
        match doubt {
            Some(reason) => Self::new(
                StatusCode::SERVICE_UNAVAILABLE,
                format!("not ready: {reason}"),
            ),
            None => Self::new(StatusCode::NOT_FOUND, format!("no {what} is named {name}")),
        }
    }
}

type Asked<T> = Result<Query<T>, QueryRejection>;

impl IntoResponse for ApiError {
    fn into_response(self) -> Response {
        let body = serde_json::json!({ "error": self.message });
        (self.status, Json(body)).into_response()
    }
}

impl From<QueryRejection> for ApiError {
    fn from(rejection: QueryRejection) -> Self {
        Self::new(StatusCode::BAD_REQUEST, rejection.body_text())
    }
}

impl From<PathRejection> for ApiError {
    fn from(rejection: PathRejection) -> Self {
        Self::bad_request(rejection.body_text())
    }
}

/// From the path, or from `?name=` for a name that a path cannot hold.
pub struct GroupName(pub String);

impl<S: Send + Sync> FromRequestParts<S> for GroupName {
    type Rejection = ApiError;

    async fn from_request_parts(parts: &mut Parts, state: &S) -> Result<Self, ApiError> {
        #[derive(Deserialize)]
        struct Named {
            name: Option<String>,
        }
        let Query(Named { name }) = Query::try_from_uri(&parts.uri)?;
        let Path(in_path) = Path::from_request_parts(parts, state).await?;
        Ok(Self(name.unwrap_or(in_path)))
    }
}

/// Every route, for the router and for the OpenAPI document.
pub fn routes() -> Vec<Route> {
    vec![
        Route::new::<GroupQuery, GroupList>("/groups", "All groups, worst first", get(groups)),
        Route::new::<NoQuery, Group>(
            "/groups/{group}",
            "One group's findings, members and lag",
            get(group),
        ),
        Route::new::<RebalanceQuery, RebalanceList>(
            "/groups/{group}/rebalances",
            "One group's rebalances",
            get(group_rebalances),
        ),
        Route::new::<NoQuery, Location>(
            "/groups/{group}/location",
            "Where a group lives",
            get(location),
        ),
        Route::new::<LagQuery, LagHistory>(
            "/groups/{group}/lag",
            "One group's past lag and rates",
            get(lag),
        ),
        Route::new::<RebalanceQuery, RebalanceList>(
            "/rebalances",
            "Every group's rebalances",
            get(all_rebalances),
        ),
        Route::new::<EventQuery, EventList>("/events", "What changed, newest first", get(events)),
        Route::new::<TopicQuery, TopicList>("/topics", "All topics", get(topics)),
        Route::new::<NoQuery, TopicDetail>(
            "/topics/{topic}",
            "One topic, and the groups that read it",
            get(topic),
        ),
        Route::new::<NoQuery, ConnectorList>(
            "/connectors",
            "Kafka Connect's connectors and tasks",
            get(connectors),
        ),
        Route::new::<NoQuery, ClusterList>("/clusters", "All clusters", get(clusters)),
    ]
}

pub fn router() -> Router<Served> {
    let mut router = Router::new();
    for route in routes() {
        router = router.route(route.path, route.handler);
    }
    router
        .route("/openapi.json", get(openapi::document))
        .fallback(async || ApiError::new(StatusCode::NOT_FOUND, "no such route"))
}

async fn connectors(
    Extension(hosts): Extension<Hosts>,
    State(store): State<Arc<Store>>,
) -> Response {
    reply_aside(hosts, move || Ok(ConnectorList::of(&store))).await
}

pub async fn clusters(
    Extension(hosts): Extension<Hosts>,
    Extension(stores): Extension<Stores>,
) -> Response {
    reply_aside(hosts, move || Ok(ClusterList::of(&stores, clock::now()))).await
}

/// The answer of a route that is about one cluster, where there is a list of them.
pub async fn ask_for_a_cluster(Extension(stores): Extension<Stores>) -> ApiError {
    let names: Vec<_> = stores.iter().filter_map(|store| store.name()).collect();
    let message = format!(
        "choose a cluster, with --cluster NAME or under /clusters/NAME/api/v1: {}",
        names.join(", ")
    );
    ApiError::new(StatusCode::BAD_REQUEST, message)
}

pub fn find(store: &Store, name: &str) -> Result<GroupDetail, ApiError> {
    // First, so that a group which appears meanwhile is not called unknown.
    let doubt = store.doubt_about(name);
    if let Some(detail) = store.group(name, clock::now()) {
        return Ok(detail);
    }
    let mut error = ApiError::missing("group", name, doubt.or_else(|| store.doubt_about(name)));
    if error.status == StatusCode::NOT_FOUND && store.is_another_shard_s(name) {
        error.message += " here; another shard reads its offsets partition";
        error.is_elsewhere = true;
    }
    Err(error)
}

pub fn find_topic(store: &Store, name: &str) -> Result<TopicDetail, ApiError> {
    let doubt = store.unready_reason();
    TopicDetail::of(name, store, clock::now())
        .ok_or_else(|| ApiError::missing("topic", name, doubt))
}

async fn groups(
    Extension(hosts): Extension<Hosts>,
    State(store): State<Arc<Store>>,
    query: Asked<GroupQuery>,
) -> Response {
    reply_aside(hosts, move || {
        Ok(GroupList::of(&store, &query?.0, clock::now()))
    })
    .await
}

async fn group(
    Extension(hosts): Extension<Hosts>,
    State(store): State<Arc<Store>>,
    GroupName(name): GroupName,
) -> Response {
    reply_aside(hosts, move || {
        Ok(Group::of(&find(&store, &name)?, &store, clock::now()))
    })
    .await
}

async fn group_rebalances(
    Extension(hosts): Extension<Hosts>,
    State(store): State<Arc<Store>>,
    GroupName(name): GroupName,
    query: Asked<RebalanceQuery>,
) -> Response {
    reply_aside(hosts, move || {
        let detail = find(&store, &name)?;
        let Query(query) = query?;
        RebalanceList::of(detail.named_history(), &query, clock::now().wall)
            .map_err(ApiError::bad_request)
    })
    .await
}

/// This reply can be as large as all that lagtail keeps, so it is written as it is read.
async fn all_rebalances(
    Extension(hosts): Extension<Hosts>,
    State(store): State<Arc<Store>>,
    Extension(outbox): Extension<Arc<Outbox>>,
    Extension(connection): Extension<Connection>,
    query: Asked<RebalanceQuery>,
) -> Result<Response, ApiError> {
    let query = query?;
    let picked = aside(move || PickedRebalances::of(store.history(), &query, clock::now().wall))
        .await
        .map_err(ApiError::bad_request)?;
    let reply = outbox.open(picked.bytes_held(), connection);
    let body = reply.send(picked.into_json(outbox::CHUNK, hosts));
    Ok(([(header::CONTENT_TYPE, "application/json")], body).into_response())
}

async fn events(
    Extension(hosts): Extension<Hosts>,
    State(served): State<Served>,
    query: Asked<EventQuery>,
) -> Response {
    let work = move |store: &Store, history: Option<&History>| {
        let events = EventList::of(Some(store), history, &query?.0, clock::now().wall);
        Ok::<_, ApiError>(as_json(&hosts, events.map_err(ApiError::bad_request)?))
    };
    served.with_the_history(work).await.into_response()
}

/// A group that was deleted can still have its past.
async fn lag(
    Extension(hosts): Extension<Hosts>,
    State(served): State<Served>,
    GroupName(name): GroupName,
    query: Asked<LagQuery>,
) -> Response {
    let work = move |store: &Store, history: Option<&History>| {
        let lag = LagHistory::of(&name, store, history, &query?.0, clock::now().wall);
        Ok::<_, ApiError>(as_json(&hosts, lag.map_err(ApiError::bad_request)?))
    };
    served.with_the_history(work).await.into_response()
}

async fn topics(
    Extension(hosts): Extension<Hosts>,
    State(store): State<Arc<Store>>,
    query: Asked<TopicQuery>,
) -> Response {
    reply_aside(hosts, move || {
        Ok(TopicList::of(&store, &query?.0, clock::now()))
    })
    .await
}

async fn topic(
    Extension(hosts): Extension<Hosts>,
    State(store): State<Arc<Store>>,
    name: Result<Path<String>, PathRejection>,
) -> Response {
    reply_aside(hosts, move || find_topic(&store, &name?)).await
}

async fn location(
    Extension(hosts): Extension<Hosts>,
    State(store): State<Arc<Store>>,
    GroupName(name): GroupName,
) -> Response {
    reply_aside(hosts, move || {
        let seen_on = find(&store, &name)
            .ok()
            .and_then(|detail| detail.view.offsets_partition);
        Location::of(&name, seen_on, &store.cluster())
            .map_err(|why| ApiError::new(StatusCode::SERVICE_UNAVAILABLE, why))
    })
    .await
}

/// Writing the JSON is part of the work.
async fn reply_aside<T: Serialize>(
    hosts: Hosts,
    work: impl FnOnce() -> Result<T, ApiError> + Send + 'static,
) -> Response {
    aside(move || work().map(|report| as_json(&hosts, report)).into_response()).await
}

fn as_json(hosts: &Hosts, report: impl Serialize) -> Response {
    let mut body = Vec::new();
    hosts.write(&report, &mut body);
    ([(header::CONTENT_TYPE, "application/json")], body).into_response()
}
