//! Accepts connections, drops clients that stall, and lets running requests finish on Ctrl-C.

use std::convert::Infallible;
use std::io;
use std::pin::pin;
use std::time::Duration;

use axum::response::IntoResponse;
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper_util::rt::{TokioIo, TokioTimer};
use preflight_http::{Code, Log, Refusal, Service};
use tokio::io::AsyncWriteExt;
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::watch;
use tokio::time::{Instant, sleep, timeout};
use tower::Service as _;

/// For headers, for a whole request and for an idle connection: API Gateway's own limit.
const PATIENCE: Duration = Duration::from_secs(30);
const BETWEEN_COMPLAINTS: Duration = Duration::from_secs(10);
const MAX_HEADER_BYTES: usize = 64 * 1024;
/// Enough for an ordinary settlement. One that is cut off is recovered from its record.
const STOP_GRACE: Duration = Duration::from_secs(4);

/// Listens for Ctrl-C and SIGTERM from now on, and ends at the first.
#[cfg(unix)]
pub fn stop_signal() -> io::Result<impl Future<Output = ()>> {
    use tokio::signal::unix::{SignalKind, signal};
    let (mut interrupt, mut terminate) = (signal(SignalKind::interrupt())?, signal(SignalKind::terminate())?);
    Ok(async move {
        tokio::select! {
            _ = interrupt.recv() => {}
            _ = terminate.recv() => {}
        }
    })
}

#[cfg(not(unix))]
pub fn stop_signal() -> io::Result<impl Future<Output = ()>> {
    Ok(async { _ = tokio::signal::ctrl_c().await })
}

pub async fn serve(listener: TcpListener, service: Service, log: Log, stop: impl Future<Output = ()>) {
    let (stopping, mut stop) = (watch::Sender::new(()), pin!(stop));
    let mut quiet_until = Instant::now();
    loop {
        tokio::select! {
            () = &mut stop => break,
            accepted = listener.accept() => match accepted {
                Ok((stream, _)) => _ = tokio::spawn(converse(stream, service.clone(), stopping.subscribe())),
                // Out of file descriptors, most likely: some will be freed.
                Err(error) => {
                    if Instant::now() >= quiet_until {
                        log.fault(format!("cannot accept a connection: {error}"));
                        quiet_until = Instant::now() + BETWEEN_COMPLAINTS;
                    }
                    sleep(Duration::from_millis(50)).await;
                }
            },
        }
    }
    drop(listener);
    stopping.send_replace(());
    _ = timeout(STOP_GRACE, stopping.closed()).await;
}

async fn converse(mut stream: TcpStream, service: Service, mut stopping: watch::Receiver<()>) {
    _ = stream.set_nodelay(true);
    let handler = service_fn(|request| {
        let answering = timeout(PATIENCE, service.clone().call(request));
        async { answering.await.unwrap_or_else(|_| Ok::<_, Infallible>(too_slow().into_response())) }
    });
    let mut http = http1::Builder::new();
    http.timer(TokioTimer::new())
        .header_read_timeout(PATIENCE)
        .max_buf_size(MAX_HEADER_BYTES)
        .half_close(true)
        .writev(false);
    {
        let mut connection = pin!(http.serve_connection(TokioIo::new(&mut stream), handler));
        tokio::select! {
            biased;
            _ = &mut connection => {}
            _ = stopping.changed() => {
                connection.as_mut().graceful_shutdown();
                _ = connection.await;
            }
        }
    }
    drop(stopping);
    // Closing on an unread body would reset the connection, and the client would never see its 413.
    _ = stream.shutdown().await;
    _ = timeout(Duration::from_secs(2), tokio::io::copy(&mut stream, &mut tokio::io::sink())).await;
}

fn too_slow() -> Refusal {
    Refusal::new(Code::RequestTimeout, "The request took over 30 seconds.", "Send it again.")
}
