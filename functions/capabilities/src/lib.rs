//! `/v1`: list and describe capabilities, dry-run a call, and clear it against a budget.

mod refusal;

use std::sync::Arc;

use axum::Router;
use axum::extract::rejection::PathRejection;
use axum::extract::{Path, RawQuery, State};
use axum::http::HeaderMap;
use axum::http::header::CACHE_CONTROL;
use axum::response::{IntoResponse, Response};
use axum::routing::{get, post};
use preflight_budgets::{Activity, Invocation, Wallet};
use preflight_catalog::Catalog;
use preflight_engine::envelope;
use preflight_http::{Code, Invoke, Limited, Logged, Refusal, bearer, json, replay_mark};
use preflight_outside::{BadSetting, Clock, Outside, Settings};
use serde_json::{Map, Value};

struct App {
    catalog: Arc<Catalog>,
    wallet: Result<Wallet, BadSetting>,
    clock: Arc<dyn Clock>,
}

type Shared = State<Arc<App>>;

/// The function's routes. Without an operator key or a table, `invoke` is closed and the rest work.
pub fn routes(settings: &Settings, catalog: Arc<Catalog>, outside: &Outside) -> Router {
    Router::new()
        .route("/v1/capabilities", get(list))
        .route("/v1/capabilities/{id}", get(describe))
        .route("/v1/dry_run", post(dry_run))
        .route("/v1/invoke", post(invoke))
        .with_state(Arc::new(App { catalog, wallet: Wallet::new(settings, outside), clock: outside.clock.clone() }))
}

async fn list(State(app): Shared, RawQuery(query): RawQuery) -> Result<Response, Refusal> {
    let request = envelope::read(Value::from(query_fields(query)).to_string().as_bytes())?;
    Ok(json(&app.catalog.list(&request)))
}

async fn describe(
    State(app): Shared,
    id: Result<Path<String>, PathRejection>,
    RawQuery(query): RawQuery,
) -> Result<Response, Refusal> {
    let id = id.map(|Path(id)| id).unwrap_or_default();
    Ok(json(app.catalog.describe(&id, query_fields(query).get("version").and_then(Value::as_str))?))
}

async fn dry_run(State(app): Shared, Limited(body): Limited) -> Result<Response, Refusal> {
    Ok(json(&app.catalog.dry_run(&envelope::read(&body)?, app.clock.now().as_secs())?))
}

async fn invoke(State(app): Shared, headers: HeaderMap, Limited(body): Limited) -> Result<Response, Refusal> {
    let wallet = app.wallet.as_ref().map_err(|fault| {
        let hint = "Ask the operator to set an operator key and a budget table. dry_run works without them.";
        Refusal::new(Code::CapabilityUnavailable, "invoke is closed here.", hint).because(fault)
    })?;
    let Invocation { answer, activity } = wallet.invoke(bearer(&headers), &body, &app.catalog).await;
    let response = match answer {
        Ok(answer) => ([(CACHE_CONTROL, "no-store")], replay_mark(activity.is_replay), json(&answer)).into_response(),
        Err(declined) => refusal::refusal(declined).into_response(),
    };
    Ok(with_log_of(activity, response))
}

fn with_log_of(activity: Activity, mut response: Response) -> Response {
    let Activity { operation, budget_id, amount, is_replay: replayed, fault } = activity;
    let (amount, currency) = amount.map(|taken| (taken.amount.0.to_string(), taken.currency.to_string())).unzip();
    let logged = response.extensions_mut().get_or_insert_default::<Logged>();
    logged.invoke = Some(Box::new(Invoke { operation, budget_id, amount, currency, replayed }));
    logged.fault = logged.fault.take().or(fault.map(|fault| fault.to_string()));
    response
}

/// The query as the object that the same request is over MCP, so that both are checked alike.
fn query_fields(query: Option<String>) -> Map<String, Value> {
    let fields = url::form_urlencoded::parse(query.as_deref().unwrap_or_default().as_bytes()).map(|(name, text)| {
        let number = text.parse().ok().filter(|_| name == "limit").map(Value::Number);
        (name.into_owned(), number.unwrap_or_else(|| text.into()))
    });
    fields.collect()
}
