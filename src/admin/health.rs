//! `/healthz`, `/readyz` and `/metrics`. None of them needs Postgres.

use axum::Json;
use axum::extract::State;
use axum::response::IntoResponse;
use http::StatusCode;
use http::header::CONTENT_TYPE;
use serde_json::{Value, json};

use super::AdminState;
use crate::telemetry::{Readings, UpstreamReading};

pub async fn liveness() -> Json<Value> {
    Json(json!({"status": "ok"}))
}

/// Reports ready even while a store fails, since calls go on. The body has the details.
pub(super) async fn readiness(State(admin): State<AdminState>) -> (StatusCode, Json<Value>) {
    let Readings { store, fleet, .. } = admin.readings().await;
    let is_store_sound = store.writable && store.rejected_records.is_none();
    let is_fleet_sound = fleet.as_ref().is_none_or(|it| it.reachable && it.refused_records == 0);
    let (code, status) = if admin.draining.is_cancelled() {
        (StatusCode::SERVICE_UNAVAILABLE, "stopping")
    } else if is_store_sound && is_fleet_sound {
        (StatusCode::OK, "ready")
    } else {
        (StatusCode::OK, "degraded")
    };

    let mut body = json!({"status": status, "store": store});
    if let Some(fleet) = fleet {
        body["database"] = json!(fleet);
    }
    (code, Json(body))
}

pub(super) async fn metrics(State(admin): State<AdminState>) -> impl IntoResponse {
    let text = admin.telemetry.metrics.render(&admin.readings().await);
    let content_type = [(CONTENT_TYPE, "text/plain; version=0.0.4; charset=utf-8")];
    text.map(|text| (content_type, text)).map_err(|_| StatusCode::INTERNAL_SERVER_ERROR)
}

impl AdminState {
    pub(super) async fn readings(&self) -> Readings {
        let fleet = self.ledger.fleet_health().await;
        let upstreams = (self.upstreams)().into_iter().map(|it| UpstreamReading {
            name: it.name,
            is_breaker_open: it.is_breaker_open,
            waiting_calls: it.waiting_calls,
        });
        Readings { store: self.ledger.health(), fleet, upstreams: upstreams.collect() }
    }
}
