//! OpenTelemetry spans, as an OTLP receiver gets them.

use opentelemetry_proto::tonic::collector::trace::v1::ExportTraceServiceRequest;
use prost::Message;

use crate::support::*;

const TRACE: &str = "4bf92f3577b34da6a3ce929d0e0e4736";
const PARENT: &str = "00f067aa0ba902b7";

async fn traced(
    upstream: &ScriptedUpstream,
    collector: &str,
    variables: &[(&str, &str)],
) -> Gateway {
    let (home, endpoint) = (Home::new(), collector.trim_end_matches("/v1"));
    let mut serve = home.command();
    serve.args(["--upstream", &upstream.url()]).env("OTEL_EXPORTER_OTLP_ENDPOINT", endpoint);
    home.start(serve.envs(variables.iter().copied())).await
}

/// As OTLP's JSON has them, whichever way they came.
fn spans(collector: &ScriptedUpstream) -> Vec<Value> {
    let batches = collector.received().into_iter().map(|batch| {
        assert_eq!(batch.target, "/v1/traces");
        match batch.header("content-type").unwrap() {
            "application/x-protobuf" => {
                json!(ExportTraceServiceRequest::decode(batch.body).unwrap())
            }
            _ => batch.json(),
        }
    });
    let of_batch = |batch: Value| {
        assert_eq!(attribute(&batch["resourceSpans"][0]["resource"], "service.name"), "steadygate");
        batch["resourceSpans"][0]["scopeSpans"][0]["spans"].as_array().unwrap().clone()
    };
    batches.flat_map(of_batch).collect()
}

fn attribute(span: &Value, name: &str) -> Value {
    let found = span["attributes"].as_array().unwrap().iter().find(|it| it["key"] == name);
    found.and_then(|it| it["value"].as_object()?.values().next().cloned()).unwrap_or_default()
}

#[tokio::test]
async fn a_call_and_its_attempts_arrive_under_the_clients_trace() {
    for (api, protocol) in Api::ALL.into_iter().zip(["", "http/protobuf", "http/json"]) {
        let (upstream, collector) = (
            upstream([Reply::cloudflare(524), api.answer("SECRET", true)]),
            upstream([Reply::status(200)]),
        );
        let mut gateway =
            traced(&upstream, &collector.url(), &[("OTEL_EXPORTER_OTLP_PROTOCOL", protocol)]).await;
        let call = gateway.call(api, &api.prompt("SECRET", true)).bearer_auth("SECRET");
        call.header("traceparent", format!("00-{TRACE}-{PARENT}-01")).ask().await;
        gateway
            .hello(api, true)
            .header("traceparent", format!("00-{TRACE}-{PARENT}-00"))
            .ask()
            .await;
        gateway.stop().await;

        let [failed, answered, call] = &spans(&collector)[..] else {
            panic!("{:?}", spans(&collector))
        };
        assert_eq!(
            (&call["name"], &call["traceId"], &call["parentSpanId"]),
            (&json!("chat m"), &json!(TRACE), &json!(PARENT))
        );
        let maker = if api == Api::Messages { "anthropic" } else { "openai" };
        let expected = [
            ("gen_ai.provider.name", maker),
            ("gen_ai.conversation.id", "s"),
            ("gen_ai.usage.input_tokens", "1000"),
            ("steadygate.cost_usd", "0.003"),
        ];
        for (name, value) in expected {
            assert_eq!(attribute(call, name), value, "{name}");
        }
        for attempt in [failed, answered] {
            assert_eq!(
                (&attempt["traceId"], &attempt["parentSpanId"]),
                (&json!(TRACE), &call["spanId"])
            );
            assert!(attempt["endTimeUnixNano"].as_str() <= call["endTimeUnixNano"].as_str());
        }
        assert_eq!(
            (attribute(failed, "http.response.status_code"), &failed["status"]["code"]),
            (json!("524"), &json!(2))
        );
        assert_eq!(attribute(answered, "error.type"), Value::Null);
        assert!(!json!(spans(&collector)).to_string().contains("SECRET"));
    }
}

#[tokio::test]
async fn nothing_is_sent_when_it_is_turned_off_and_an_unknown_protocol_is_said_so() {
    let cases = [
        ("OTEL_SDK_DISABLED", "true"),
        ("OTEL_TRACES_EXPORTER", "none"),
        ("OTEL_EXPORTER_OTLP_PROTOCOL", "grpc"),
    ];
    for variable in cases {
        let (upstream, collector) = (healthy_upstream(), upstream([Reply::status(200)]));
        let mut gateway = traced(&upstream, &collector.url(), &[variable]).await;
        assert_eq!(gateway.hello(Api::Chat, false).ask().await.status, 200);
        gateway.stop().await;
        assert_eq!(collector.connections(), 0);
        assert_eq!(gateway.log().contains("no spans will be sent"), variable.1 == "grpc");
    }
}

#[tokio::test]
async fn a_collector_that_hangs_holds_up_no_call_and_no_stop() {
    let (upstream, collector) = (healthy_upstream(), upstream([Reply::nothing().hang()]));
    let mut gateway =
        traced(&upstream, &collector.url(), &[("OTEL_BSP_SCHEDULE_DELAY", "1")]).await;
    gateway.hello(Api::Chat, false).ask().await;
    eventually("the export", async || collector.received().len() == 1).await;
    assert_eq!(gateway.hello(Api::Chat, false).ask().await.status, 200);
    gateway.stop().await;
}
