//! Answers a server's DynamoDB calls on one thread, since SQLite takes one at a time anyway.

use std::sync::{Arc, mpsc};

use axum::http::Request;
use bytes::Bytes;
use futures_util::future::BoxFuture;
use preflight_outside::{Outside, Reply, Transport, Unreachable};
use tokio::sync::oneshot;

use super::store::Embedded;

#[derive(Debug)]
struct StoreThread {
    calls: mpsc::Sender<(Request<Bytes>, oneshot::Sender<Reply>)>,
    others: Arc<dyn Transport>,
}

/// The same world, with DynamoDB calls answered by `store`. They use no port, since any web page could reach one.
pub fn in_front_of(outside: Outside, store: Embedded) -> Outside {
    let (calls, waiting) = mpsc::channel::<(_, oneshot::Sender<_>)>();
    std::thread::spawn(move || {
        // A write whose caller has given up must not land later.
        for (request, reply) in waiting.into_iter().filter(|(_, reply)| !reply.is_closed()) {
            _ = reply.send(store.answer(&request));
        }
    });
    Outside { transport: Arc::new(StoreThread { calls, others: outside.transport }), ..outside }
}

impl Transport for StoreThread {
    fn send(&self, request: Request<Bytes>) -> BoxFuture<'_, Reply> {
        if Embedded::operation_of(&request).is_none() {
            return self.others.send(request);
        }
        let (reply, answer) = oneshot::channel();
        _ = self.calls.send((request, reply));
        Box::pin(async { answer.await.unwrap_or(Err(Unreachable("the embedded store stopped"))) })
    }
}
