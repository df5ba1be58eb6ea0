//! A span for each call, and below it one for each attempt, in OpenTelemetry's conventions for
//! generative AI. Like records, they hold no prompt, answer or credential.

use std::env;
use std::time::{Duration, SystemTime};

use http::HeaderMap;
use opentelemetry::propagation::{Extractor, TextMapPropagator};
use opentelemetry::trace::{Span, SpanBuilder, SpanKind, Status, TraceContextExt, TracerProvider};
use opentelemetry::{Context, KeyValue, Value};
use opentelemetry_otlp::{Protocol, SpanExporter, WithExportConfig};
use opentelemetry_sdk::Resource;
use opentelemetry_sdk::propagation::TraceContextPropagator;
use opentelemetry_sdk::trace::{SdkTracer, SdkTracerProvider};

use crate::ledger::{AttemptRecord, Outcome, Record};
use crate::wire::Endpoint;

/// How long a stopping gateway goes on sending.
const SHUTDOWN_TIMEOUT: Duration = Duration::from_secs(3);

/// The exporter of spans, over OTLP.
#[derive(Debug)]
pub struct Spans {
    provider: SdkTracerProvider,
    tracer: SdkTracer,
}

/// The trace context from the client's `traceparent`, which is empty if it sent none.
#[derive(Debug)]
pub struct TraceParent(Context);

impl TraceParent {
    pub(super) fn of(headers: &HeaderMap) -> Self {
        /// A request's headers, as the propagator reads them.
        struct Headers<'h>(&'h HeaderMap);

        impl Extractor for Headers<'_> {
            fn get(&self, name: &str) -> Option<&str> {
                self.0.get(name)?.to_str().ok()
            }

            fn keys(&self) -> Vec<&str> {
                self.0.keys().map(http::HeaderName::as_str).collect()
            }
        }

        Self(TraceContextPropagator::new().extract_with_context(&Context::new(), &Headers(headers)))
    }
}

impl Spans {
    pub fn from_environment() -> Result<Option<Self>, String> {
        let variable = |name: &str| {
            Some(env::var(name).ok()?.trim().to_lowercase()).filter(|it| !it.is_empty())
        };
        let otlp_variable = |name| {
            variable(&format!("OTEL_EXPORTER_OTLP_TRACES_{name}"))
                .or_else(|| variable(&format!("OTEL_EXPORTER_OTLP_{name}")))
        };

        let is_wanted = match variable("OTEL_TRACES_EXPORTER") {
            Some(exporters) => exporters.split(',').any(|it| it.trim() == "otlp"),
            None => otlp_variable("ENDPOINT").is_some(),
        };
        if !is_wanted || variable("OTEL_SDK_DISABLED").is_some_and(|it| it == "true") {
            return Ok(None);
        }

        let protocol = match otlp_variable("PROTOCOL").as_deref() {
            None | Some("http/protobuf") => Protocol::HttpBinary,
            Some("http/json") => Protocol::HttpJson,
            Some(_) => {
                return Err("OTEL_EXPORTER_OTLP_PROTOCOL must be http/protobuf or http/json, which collectors take on port 4318".to_owned());
            }
        };
        let exporter = SpanExporter::builder().with_http().with_protocol(protocol).build();
        // Its own words could quote the endpoint, and a key in that.
        let exporter = exporter.map_err(
            |_| "check the endpoint, headers and compression in the OTEL_EXPORTER_OTLP_* variables",
        )?;

        let mut resource = Resource::builder()
            .with_attribute(KeyValue::new("service.version", env!("CARGO_PKG_VERSION")));
        let is_named =
            variable("OTEL_RESOURCE_ATTRIBUTES").is_some_and(|it| it.contains("service.name="));
        if variable("OTEL_SERVICE_NAME").is_none() && !is_named {
            resource = resource.with_service_name("steadygate");
        }

        let provider = SdkTracerProvider::builder()
            .with_batch_exporter(exporter)
            .with_resource(resource.build())
            .build();
        Ok(Some(Self { tracer: provider.tracer("steadygate"), provider }))
    }

    pub fn send(&self, record: &Record, TraceParent(parent): &TraceParent) {
        let Ok(start) = SystemTime::try_from(record.started_at) else { return };
        let endpoint = Endpoint::at(&record.endpoint).unwrap_or(Endpoint::UNKNOWN);
        let begin = |name: String, kind, at: SystemTime, parent| {
            let span = SpanBuilder::from_name(name).with_kind(kind).with_start_time(at);
            span.with_attributes(request_attributes(record, endpoint))
                .start_with_context(&self.tracer, parent)
        };

        let mut call = begin(
            format!("{} {}", endpoint.operation, record.model),
            SpanKind::Server,
            start,
            parent,
        );
        if !call.is_recording() {
            return;
        }

        let within_call = Context::new().with_remote_span_context(call.span_context().clone());
        let end = start + Duration::from_millis(record.duration_ms());
        for (index, attempt) in record.attempts.iter().enumerate() {
            let at = start + Duration::from_millis(attempt.start_ms.into());
            let mut span =
                begin(format!("attempt {}", attempt.upstream), SpanKind::Client, at, &within_call);
            span.set_attributes(attempt_attributes(index, attempt));
            let failure = attempt.failure.as_ref().map(|failure| failure.kind.clone());
            finish(span, failure, end.min(at + Duration::from_millis(attempt.duration_ms.into())));
        }

        call.set_attributes(result_attributes(record));
        let failure =
            (record.outcome != Outcome::Ok).then(|| <&str>::from(record.outcome).to_owned());
        finish(call, record.refusal.clone().or(failure), end);
    }

    pub async fn flush(&self) {
        let provider = self.provider.clone();
        let flushed =
            tokio::task::spawn_blocking(move || provider.shutdown_with_timeout(SHUTDOWN_TIMEOUT));
        if !matches!(flushed.await, Ok(Ok(()))) {
            tracing::warn!("the last spans did not reach the collector");
        }
    }
}

fn finish(mut span: impl Span, failure: Option<String>, at: SystemTime) {
    if let Some(failure) = failure {
        span.set_attribute(KeyValue::new("error.type", failure));
        span.set_status(Status::error(""));
    }
    span.end_with_timestamp(at);
}

fn request_attributes(record: &Record, endpoint: &Endpoint) -> [KeyValue; 4] {
    [
        KeyValue::new("gen_ai.operation.name", endpoint.operation),
        KeyValue::new("gen_ai.provider.name", endpoint.dialect.provider()),
        KeyValue::new("gen_ai.request.model", record.model.clone()),
        KeyValue::new("gen_ai.conversation.id", record.session.id.clone()),
    ]
}

/// Usage is on the call's span alone, so that no sum over spans has it twice.
fn result_attributes(record: &Record) -> impl Iterator<Item = KeyValue> {
    let text = |text: &str| Some(Value::from(text.to_owned())).filter(|_| !text.is_empty());
    let tokens = |count: u64| record.first_token_ms.map(|_| Value::from(count.cast_signed()));
    present([
        ("gen_ai.response.id", record.response_id.as_deref().and_then(text)),
        ("gen_ai.usage.input_tokens", tokens(record.tokens.prompt())),
        ("gen_ai.usage.cache_read.input_tokens", tokens(record.tokens.cache_read)),
        ("gen_ai.usage.cache_creation.input_tokens", tokens(record.tokens.cache_write)),
        ("gen_ai.usage.output_tokens", tokens(record.tokens.output)),
        ("http.response.status_code", record.status.map(|it| i64::from(it).into())),
        ("steadygate.request_id", text(&record.id)),
        ("steadygate.outcome", text(record.outcome.into())),
        ("steadygate.key", record.key.as_deref().and_then(text)),
        ("steadygate.upstream", text(&record.upstream)),
        ("steadygate.rules", text(&record.rules.join(","))),
        ("steadygate.cost_usd", record.cost_usd.map(|it| it.to_string().into())),
        ("steadygate.estimated", Some(record.estimated.into())),
    ])
}

fn attempt_attributes(index: usize, attempt: &AttemptRecord) -> impl Iterator<Item = KeyValue> {
    present([
        (
            "http.request.resend_count",
            i64::try_from(index).ok().filter(|it| *it > 0).map(Value::from),
        ),
        ("http.response.status_code", attempt.status.map(|it| i64::from(it).into())),
        ("steadygate.upstream", Some(attempt.upstream.clone().into())),
        ("steadygate.failure_class", attempt.failure.as_ref().map(|it| it.class.clone().into())),
    ])
}

fn present<const N: usize>(
    attributes: [(&'static str, Option<Value>); N],
) -> impl Iterator<Item = KeyValue> {
    attributes.into_iter().filter_map(|(name, value)| Some(KeyValue::new(name, value?)))
}
