//! Compresses replies, a chunk at a time, so that other requests get their turn in between.

use axum::Router;
use axum::body::Body;
use axum::http::header;
use axum::middleware::map_response;
use axum::response::Response;
use futures_util::{StreamExt, TryStreamExt};
use tower_http::CompressionLevel;
use tower_http::compression::CompressionLayer;

/// The compressor gives 4 KiB at a time, which is too little for a system call and a pause each.
const PIECES_IN_A_CHUNK: usize = 16;

pub fn compress_replies(router: Router) -> Router {
    router
        .layer(CompressionLayer::new().quality(CompressionLevel::Fastest))
        .layer(map_response(pause_between_chunks))
}

/// The compressor takes a pause in its input as a cue to flush, and then goes straight on.
async fn pause_between_chunks(response: Response) -> Response {
    if !response.headers().contains_key(header::CONTENT_ENCODING) {
        return response;
    }
    response.map(|body| {
        let chunks = body.into_data_stream().try_ready_chunks(PIECES_IN_A_CHUNK);
        Body::from_stream(chunks.then(async |pieces| {
            tokio::task::yield_now().await;
            pieces.map(|pieces| pieces.concat())
        }))
    })
}

#[cfg(test)]
mod tests {
    use axum::http::Request;
    use axum::routing::get;
    use futures_util::FutureExt;
    use hyper::service::Service;
    use hyper_util::service::TowerToHyperService;

    use super::*;
    use crate::web::outbox::{CHUNK, Outbox};
    use crate::web::server::Connection;

    #[tokio::test]
    async fn a_compressed_reply_gives_way_after_each_chunk() {
        let ten_chunks = get(async || {
            let reply = Outbox::default().open(0, Connection::default());
            let mut random = fastrand::Rng::with_seed(1);
            let noise = move |_| (0..CHUNK).map(|_| random.u8(..)).collect();
            reply.send((0..10).map(noise))
        });
        let router = compress_replies(Router::new().route("/", ten_chunks));
        let request = Request::get("/").header(header::ACCEPT_ENCODING, "gzip");
        let response = TowerToHyperService::new(router)
            .call(request.body(Body::empty()).unwrap())
            .await
            .unwrap();
        assert_eq!(response.headers()[header::CONTENT_ENCODING], "gzip");

        let mut chunks = response.into_body().into_data_stream();
        for _ in 0..10 {
            assert!(chunks.next().await.is_some());
            assert!(chunks.next().now_or_never().is_none());
        }
    }
}
