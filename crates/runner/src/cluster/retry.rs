//! When one of the harness's own requests is sent again, by the conventions of the Kubernetes API.

use std::time::Duration;

use bytes::Bytes;
use http::header::RETRY_AFTER;
use http::{Method, Request, Response, StatusCode};
use tfconform_core::error::Fault;

const MOST_RETRIES: u32 = 10;
const FIRST_PAUSE: Duration = Duration::from_millis(50);
const LONGEST_PAUSE: Duration = Duration::from_secs(2);
const LONGEST_RETRY_AFTER: Duration = Duration::from_secs(30);

/// Sends a request until the server has answered it for good. It is a fault if the server stays too busy.
pub(super) async fn until_answered<Sent: Future<Output = Result<Response<Bytes>, Fault>>>(
    request: Request<Bytes>,
    send: impl Fn(Request<Bytes>) -> Sent,
) -> Result<Response<Bytes>, Fault> {
    let mut retries = 0;
    loop {
        let response = send(request.clone()).await?;
        match pause(request.method(), &response, retries) {
            Some(pause) if retries < MOST_RETRIES => tokio::time::sleep(pause).await,
            _ if response.status() == StatusCode::TOO_MANY_REQUESTS => {
                return Err(Fault::Cluster(format!("it kept answering 429 to {}", request.uri().path())));
            }
            _ => return Ok(response),
        }
        retries += 1;
    }
}

/// After a server error a write may have been made, so it is sent again only if the server asks for that.
fn pause(method: &Method, response: &Response<Bytes>, retries: u32) -> Option<Duration> {
    let asked = response.headers().get(RETRY_AFTER).and_then(|value| value.to_str().ok()?.parse().ok());
    let backoff = (FIRST_PAUSE * 2_u32.pow(retries)).min(LONGEST_PAUSE);
    match (response.status().as_u16(), asked) {
        (429 | 500.., Some(seconds)) => Some(Duration::from_secs(seconds).min(LONGEST_RETRY_AFTER)),
        (429, None) => Some(backoff),
        (500 | 502..=504, None) if method == Method::GET => Some(backoff),
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use std::cell::Cell;

    use rstest::rstest;

    use super::*;

    /// The server is a script. It gives `status` so many times, and then 200. The clock is paused.
    #[rstest]
    #[case::throttled(Method::GET, 429, Some(3), 2, Some(200), 6000)]
    #[case::throttled_write(Method::POST, 429, None, 1, Some(200), 50)]
    #[case::failed_read(Method::GET, 500, None, 3, Some(200), 350)]
    #[case::failed_write(Method::POST, 500, None, 1, Some(500), 0)]
    #[case::write_that_may_come_again(Method::POST, 503, Some(1), 1, Some(200), 1000)]
    #[case::absent(Method::GET, 404, None, 1, Some(404), 0)]
    #[case::always_throttled(Method::GET, 429, Some(1), 99, None, 10_000)]
    #[tokio::test(start_paused = true)]
    async fn a_request_is_sent_again_as_the_server_asks(
        #[case] method: Method,
        #[case] status: u16,
        #[case] retry_after: Option<u64>,
        #[case] times: u32,
        #[case] answer: Option<u16>,
        #[case] milliseconds: u128,
    ) {
        let (sent, began) = (Cell::new(0), tokio::time::Instant::now());
        let send = |_| {
            let response = Response::builder().status(if sent.replace(sent.get() + 1) < times { status } else { 200 });
            let response = retry_after.into_iter().fold(response, |it, seconds| it.header(RETRY_AFTER, seconds));
            std::future::ready(Ok(response.body(Bytes::new()).unwrap()))
        };
        let answered = until_answered(Request::builder().method(method).body(Bytes::new()).unwrap(), send).await;
        assert_eq!((answered.ok().map(|it| it.status().as_u16()), began.elapsed().as_millis()), (answer, milliseconds));
    }
}
