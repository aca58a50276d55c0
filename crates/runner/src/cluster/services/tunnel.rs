//! Ends the API server's tunnels in the stand-in itself, whatever address they ask for.

use std::convert::Infallible;
use std::sync::Arc;

use hyper::service::service_fn;
use hyper_util::rt::TokioIo;
use tokio::io::{AsyncBufReadExt, AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt, BufReader};
use tokio_rustls::LazyConfigAcceptor;

use super::{Serving, Shared};
use crate::sync::lock;

const LONGEST_LINE: u64 = 8192;
const OPEN: &[u8] = b"HTTP/1.1 200 OK\r\n\r\n";
/// The API server quotes these words in its error.
const CLOSED: &[u8] = b"HTTP/1.1 502 this cluster has no network\r\nContent-Length: 0\r\n\r\n";

/// Returns when the connection ends, for whatever reason.
pub(super) async fn serve(stream: impl AsyncRead + AsyncWrite + Unpin + Send, shared: Arc<Shared>) -> Option<()> {
    let mut stream = BufReader::new(stream);
    let mut target = None;
    // A call to a Service asks the socket for the proxy, and then the proxy for the Service.
    while stream.fill_buf().await.ok()?.starts_with(b"C") {
        target = Some(read_connect(&mut stream).await?);
        if *lock(&shared.serving) == Serving::Nothing {
            return stream.write_all(CLOSED).await.ok();
        }
        stream.write_all(OPEN).await.ok()?;
    }
    let target = target?;
    let handshake = LazyConfigAcceptor::new(rustls::server::Acceptor::default(), stream).await.ok()?;
    let name = handshake.client_hello().server_name().unwrap_or(target.host()).to_owned();
    let config = shared.authority.acceptor(&name).ok()?.config().clone();
    let stream = TokioIo::new(handshake.into_stream(config).await.ok()?);
    let service = service_fn(|request| {
        let shared = shared.clone();
        let target = target.clone();
        async move { Ok::<_, Infallible>(shared.answer(&target, request).await) }
    });
    hyper::server::conn::http1::Builder::new().serve_connection(stream, service).await.ok()
}

/// Reads a `CONNECT` request to its end, and returns the host and the port that it asks for.
async fn read_connect(stream: &mut BufReader<impl AsyncRead + Unpin>) -> Option<http::uri::Authority> {
    let mut line = String::new();
    (&mut *stream).take(LONGEST_LINE).read_line(&mut line).await.ok()?;
    let target = line.strip_prefix("CONNECT ")?.split(' ').next()?.parse().ok()?;
    while !line.trim().is_empty() {
        line.clear();
        (&mut *stream).take(LONGEST_LINE).read_line(&mut line).await.ok()?;
    }
    Some(target)
}
