//! A request on its way to the API server, and the chain that it passes through.

use bytes::Bytes;
use futures::future::BoxFuture;
use http::Method;
use kube::client::Body;
use serde_json::Value;
use tfconform_core::error::Fault;
use tfconform_core::object::text;

use crate::cluster::api::Reply;
use crate::cluster::body;
use crate::wire::Wire;
use crate::wire::inventory::Actor;
use crate::wire::route::Route;

/// Acts on a request, passes it on with `next.run` unless it answers it itself, and acts on the answer.
pub type Interceptor = for<'a> fn(&'a Wire, &'a ApiRequest, Next<'a>) -> Handled<'a>;
pub type Handled<'a> = BoxFuture<'a, Result<Answer, Fault>>;

pub struct ApiRequest {
    pub actor: Actor,
    /// The provider's name, if the actor is one.
    pub provider: String,
    pub http: http::Request<Bytes>,
    /// `None` for what is no object or collection, such as discovery. A create's has the name from its body.
    pub route: Option<Route>,
    /// Whether it is a POST to a collection.
    pub is_post: bool,
    /// Null if there is none.
    pub body: Value,
}

impl ApiRequest {
    pub fn new(actor: Actor, provider: &str, http: http::Request<Bytes>, is_shared: bool) -> Self {
        let route = Route::parse(http.uri());
        let is_post = http.method() == Method::POST && route.as_ref().is_some_and(|route| route.key.name.is_empty());
        let body = body::to_json(http.body());
        let route = route.map(|route| {
            // A delete takes its options from its body, and a subresource may have no dry run.
            let dry_run = route.dry_run && !(is_shared && (http.method() == Method::DELETE || route.subresource));
            Route { dry_run, ..if is_post { route.named(text(&body, "/metadata/name")) } else { route } }
        });
        Self { actor, provider: provider.to_owned(), http, route, is_post, body }
    }

    pub fn is_read(&self) -> bool {
        matches!(*self.http.method(), Method::GET | Method::HEAD)
    }

    /// The name under which the API server enters this writer in `managedFields`.
    pub fn field_manager(&self) -> String {
        let query = self.http.uri().query().unwrap_or_default();
        let named = query.split('&').find_map(|pair| pair.strip_prefix("fieldManager="));
        let named = named
            .map(|name| percent_encoding::percent_decode_str(&name.replace('+', " ")).decode_utf8_lossy().into_owned());
        let agent =
            self.http.headers().get(http::header::USER_AGENT).and_then(|it| it.to_str().ok()?.split('/').next());
        named.unwrap_or_else(|| agent.unwrap_or_default().to_owned())
    }

    /// Its route, if it is meant to change an object. A dry run is not.
    pub fn write_route(&self) -> Option<&Route> {
        self.route.as_ref().filter(|route| !self.is_read() && !route.dry_run)
    }
}

pub enum Answer {
    /// A read that succeeded. It is passed on as it comes, since it may be a watch.
    Streamed(http::Response<Body>),
    Whole(http::Response<Bytes>, Reply),
    /// The answer of an injected fault. `None` if the reply is to be lost.
    Injected(Option<http::Response<Bytes>>),
}

impl Answer {
    pub fn whole(response: http::Response<Bytes>) -> Self {
        let reply = Reply::new(response.status(), response.body());
        Self::Whole(response, reply)
    }

    pub fn reply(&self) -> Option<&Reply> {
        if let Self::Whole(_, reply) = self { Some(reply) } else { None }
    }
}

/// The interceptors that a request has yet to pass.
pub struct Next<'a>(pub &'a [Interceptor]);

impl<'a> Next<'a> {
    pub fn run(self, wire: &'a Wire, request: &'a ApiRequest) -> Handled<'a> {
        match self.0.split_first() {
            Some((first, rest)) => first(wire, request, Next(rest)),
            None => Box::pin(send(wire, request)),
        }
    }
}

async fn send(wire: &Wire, request: &ApiRequest) -> Result<Answer, Fault> {
    let (api, http) = (&wire.connection.api, request.http.clone());
    if !request.is_read() {
        // A provider has to meet the server's answer as it is.
        let response =
            if request.actor == Actor::Provider { api.exchange_once(http).await } else { api.exchange(http).await };
        return Ok(Answer::whole(response?));
    }
    let response = api.stream(http).await?;
    if response.status().is_success() {
        return Ok(Answer::Streamed(response));
    }
    let (head, body) = response.into_parts();
    let body = body.collect_bytes().await.map_err(Fault::doing("read the API server's answer"))?;
    Ok(Answer::whole(http::Response::from_parts(head, body)))
}
