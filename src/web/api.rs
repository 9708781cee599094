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

use super::aside;
use crate::clock;
use crate::core::store::Store;
use crate::core::view::GroupDetail;
use crate::core::viewer::Viewer;
use crate::report::{Group, GroupList, GroupQuery, Location, RebalanceList, RebalanceQuery};

pub struct Refusal(pub StatusCode, pub String);

type Reply<T> = Result<Json<T>, Refusal>;
type Asked<T> = Result<Query<T>, QueryRejection>;

impl IntoResponse for Refusal {
    fn into_response(self) -> Response {
        (self.0, Json(serde_json::json!({ "error": self.1 }))).into_response()
    }
}

impl From<QueryRejection> for Refusal {
    fn from(rejection: QueryRejection) -> Self {
        Self(StatusCode::BAD_REQUEST, rejection.body_text())
    }
}

/// From the path, or from `?name=` for a name that a path cannot hold.
pub struct GroupName(pub String);

impl<S: Send + Sync> FromRequestParts<S> for GroupName {
    type Rejection = Refusal;

    async fn from_request_parts(parts: &mut Parts, state: &S) -> Result<Self, Refusal> {
        #[derive(Deserialize)]
        struct Named {
            name: Option<String>,
        }
        let Query(Named { name }) = Query::try_from_uri(&parts.uri)?;
        let in_path = Path::from_request_parts(parts, state).await;
        let Path(in_path) =
            in_path.map_err(|rejection| Refusal(StatusCode::BAD_REQUEST, rejection.body_text()))?;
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
        .fallback(async || Refusal(StatusCode::NOT_FOUND, "no such route".into()))
}

pub fn find(store: &Store, name: &str) -> Result<GroupDetail, Refusal> {
    let unready = store.unready_reason();
    Viewer::new(store, clock::now())
        .detail(name)
        .ok_or_else(|| match unready {
            Some(reason) => Refusal(
                StatusCode::SERVICE_UNAVAILABLE,
                format!("not ready: {reason}"),
            ),
            None => Refusal(StatusCode::NOT_FOUND, format!("no group is named {name}")),
        })
}

async fn groups(
    State(store): State<Arc<Store>>,
    query: Asked<GroupQuery>,
) -> Result<Response, Refusal> {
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
    Ok(Json(RebalanceList::of(
        find(&store, &name)?.named_history(),
        &query?.0,
    )))
}

async fn all_rebalances(
    State(store): State<Arc<Store>>,
    query: Asked<RebalanceQuery>,
) -> Result<Response, Refusal> {
    let query = query?;
    Ok(aside(move || {
        Json(RebalanceList::of(
            Viewer::new(&store, clock::now()).history(),
            &query,
        ))
        .into_response()
    })
    .await)
}

async fn location(State(store): State<Arc<Store>>, GroupName(name): GroupName) -> Reply<Location> {
    let seen_on = find(&store, &name)
        .ok()
        .and_then(|detail| detail.view.offsets_partition);
    Location::of(&name, seen_on, &store.cluster())
        .map(Json)
        .map_err(|why| Refusal(StatusCode::SERVICE_UNAVAILABLE, why))
}
