//! The JSON API.

use std::sync::Arc;

use axum::extract::rejection::QueryRejection;
use axum::extract::{FromRequestParts, Path, Query, State};
use axum::http::StatusCode;
use axum::http::request::Parts;
use axum::response::{IntoResponse, Response};
use axum::routing::get;
use axum::{Json, Router};
use serde::Deserialize;

use super::{Stores, aside};
use crate::clock;
use crate::core::view::GroupDetail;
use crate::report::{
    ClusterList, Group, GroupList, GroupQuery, Location, RebalanceList, RebalanceQuery,
};
use crate::store::Store;

/// A reply other than 200, with its reason in words.
pub struct ApiError {
    pub status: StatusCode,
    pub message: String,
}

impl ApiError {
    fn new(status: StatusCode, message: impl Into<String>) -> Self {
        Self {
            status,
            message: message.into(),
        }
    }
}

type Reply<T> = Result<Json<T>, ApiError>;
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
        let in_path = Path::from_request_parts(parts, state).await;
        let Path(in_path) = in_path
            .map_err(|rejection| ApiError::new(StatusCode::BAD_REQUEST, rejection.body_text()))?;
        Ok(Self(name.unwrap_or(in_path)))
    }
}

pub fn routes() -> Router<Arc<Store>> {
    Router::new()
        .route("/groups", get(groups))
        .route("/groups/{group}", get(group))
        .route("/groups/{group}/rebalances", get(group_rebalances))
        .route("/groups/{group}/location", get(location))
        .route("/rebalances", get(all_rebalances))
        .fallback(async || ApiError::new(StatusCode::NOT_FOUND, "no such route"))
}

pub async fn clusters(State(stores): State<Stores>) -> Json<ClusterList> {
    Json(aside(move || ClusterList::of(&stores, clock::now())).await)
}

/// The answer of a route that is about one cluster, where there is a list of them.
pub async fn ask_for_a_cluster(State(stores): State<Stores>) -> ApiError {
    let names: Vec<_> = stores.iter().filter_map(|store| store.name()).collect();
    let message = format!(
        "choose a cluster, with --cluster NAME or under /clusters/NAME/api/v1: {}",
        names.join(", ")
    );
    ApiError::new(StatusCode::BAD_REQUEST, message)
}

pub fn find(store: &Store, name: &str) -> Result<GroupDetail, ApiError> {
    // First, so that a group which appears meanwhile is not called unknown.
    let unready = store.unready_reason();
    store
        .group(name, clock::now())
        .ok_or_else(|| match unready {
            Some(reason) => ApiError::new(
                StatusCode::SERVICE_UNAVAILABLE,
                format!("not ready: {reason}"),
            ),
            None => ApiError::new(StatusCode::NOT_FOUND, format!("no group is named {name}")),
        })
}

async fn groups(
    State(store): State<Arc<Store>>,
    query: Asked<GroupQuery>,
) -> Result<Response, ApiError> {
    let query = query?;
    Ok(aside(move || Json(GroupList::of(&store, &query, clock::now())).into_response()).await)
}

async fn group(State(store): State<Arc<Store>>, GroupName(name): GroupName) -> Reply<Group> {
    Ok(Json(Group::of(&find(&store, &name)?, &store.cluster())))
}

async fn group_rebalances(
    State(store): State<Arc<Store>>,
    GroupName(name): GroupName,
    query: Asked<RebalanceQuery>,
) -> Reply<RebalanceList> {
    let detail = find(&store, &name)?;
    let Query(query) = query?;
    Ok(Json(RebalanceList::of(detail.named_history(), &query)))
}

async fn all_rebalances(
    State(store): State<Arc<Store>>,
    query: Asked<RebalanceQuery>,
) -> Result<Response, ApiError> {
    let query = query?;
    Ok(aside(move || Json(RebalanceList::of(store.history(), &query)).into_response()).await)
}

async fn location(State(store): State<Arc<Store>>, GroupName(name): GroupName) -> Reply<Location> {
    let seen_on = find(&store, &name)
        .ok()
        .and_then(|detail| detail.view.offsets_partition);
    Location::of(&name, seen_on, &store.cluster())
        .map(Json)
        .map_err(|why| ApiError::new(StatusCode::SERVICE_UNAVAILABLE, why))
}
