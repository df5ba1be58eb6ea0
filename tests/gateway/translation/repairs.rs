//! A 400 for a mere tuning parameter.

use super::*;
use Api::{Chat, Messages, Responses};

fn rejecting(message: &str) -> Reply {
    Reply::json(400, &json!({"error": {"type": "invalid_request_error", "message": message}}))
}

fn tuned(api: Api, tuning: &Value) -> Value {
    request(api, json!([user("hi")]), tuning.clone())
}

/// After `message`, what was `asked` is sent as `mended`. The record has the `name`, and the next call
/// needs no second attempt.
async fn check_mended((api, message, asked, mended, name): (Api, &str, Value, Value, &str)) {
    let (gateway, upstream) = rig([rejecting(message), api.answer("hi", false)]).await;

    let first = gateway.call(api, &tuned(api, &asked)).ask().await;
    let second = gateway.call(api, &tuned(api, &asked)).ask().await;

    assert_eq!(
        [first.ours("attempts"), second.ours("attempts")],
        [Some("2"), Some("1")],
        "{message}"
    );
    assert!(
        upstream.received()[1..].iter().all(|it| it.json() == tuned(api, &mended)),
        "{message}"
    );
    assert_eq!(each(&gateway.records().await.into(), "repairs"), json!([[name], [name]]));
}

#[tokio::test]
async fn a_limit_is_lowered_or_renamed() {
    for case in [
        (
            Chat,
            "Range of max_tokens should be [1,8192]",
            json!({"max_tokens": 32_000}),
            json!({"max_tokens": 8192}),
            "max_tokens",
        ),
        (
            Chat,
            "it has a maxOutputTokens value of 99999 but the supported range is from 1 (inclusive) to 65537 (exclusive)",
            json!({"max_tokens": 99_999}),
            json!({"max_tokens": 65_536}),
            "max_tokens",
        ),
        (
            Messages,
            "The maximum tokens you requested exceeds the model limit of 8192.",
            json!({"max_tokens": 32_000}),
            json!({"max_tokens": 8192}),
            "max_tokens",
        ),
        (
            Chat,
            "Unsupported parameter: 'max_tokens' is not supported with this model. Use 'max_completion_tokens' instead.",
            json!({"max_tokens": 50}),
            json!({"max_completion_tokens": 50}),
            "max_tokens",
        ),
        (
            Chat,
            "Unrecognized request argument supplied: max_completion_tokens",
            json!({"max_completion_tokens": 50}),
            json!({"max_tokens": 50}),
            "max_completion_tokens",
        ),
        (
            Chat,
            "Invalid max_tokens value, the valid range of max_tokens is [1, 8192]",
            json!({"max_tokens": 32_000}),
            json!({"max_tokens": 8192}),
            "max_tokens",
        ),
        (
            Chat,
            "max_tokens is too large: 32000. This model supports at most 16,384 completion tokens, whereas you provided 32000.",
            json!({"max_completion_tokens": 32_000}),
            json!({"max_completion_tokens": 16_384}),
            "max_completion_tokens",
        ),
        (
            Messages,
            "max_tokens: 128000 > 10000, which is the maximum allowed number of output tokens for claude-4-20250514",
            json!({"max_tokens": 128_000, "thinking": {"type": "enabled", "budget_tokens": 64_000}}),
            json!({"max_tokens": 10_000, "thinking": {"type": "enabled", "budget_tokens": 8000}}),
            "max_tokens",
        ),
    ] {
        check_mended(case).await;
    }
}

#[tokio::test]
async fn sampling_and_effort_are_mended() {
    for case in [
        (
            Chat,
            "Unsupported value: 'temperature' does not support 0.2 with this model. Only the default (1) value is supported.",
            json!({"temperature": 0.2, "top_p": 1}),
            json!({"top_p": 1}),
            "temperature",
        ),
        (
            Messages,
            "`temperature` and `top_p` cannot both be specified for this model. Please use only one.",
            json!({"temperature": 1, "top_p": 1}),
            json!({"top_p": 1}),
            "temperature",
        ),
        (
            Responses,
            "Unsupported parameter: 'top_p' is not supported with this model.",
            json!({"top_p": 0.5}),
            json!({}),
            "top_p",
        ),
        (
            Chat,
            "Unsupported value: 'reasoning_effort' does not support 'xhigh' with this model. Supported values are: 'low', 'medium', and 'high'.",
            json!({"reasoning_effort": "xhigh"}),
            json!({"reasoning_effort": "high"}),
            "reasoning_effort",
        ),
        (
            Responses,
            "Unsupported parameter: 'reasoning.effort' is not supported with this model.",
            json!({"reasoning": {"effort": "low"}}),
            json!({}),
            "reasoning.effort",
        ),
        (
            Messages,
            "\"thinking.type.enabled\" is not supported for this model. Use \"thinking.type.adaptive\" instead.",
            json!({"thinking": {"type": "enabled", "budget_tokens": 2000}}),
            json!({"thinking": {"type": "adaptive"}}),
            "thinking",
        ),
    ] {
        check_mended(case).await;
    }
}

#[tokio::test]
async fn a_translated_call_is_mended_once_for_each_parameter() {
    let replies = vec![
        rejecting("`reasoning_effort` is not supported with this model"),
        rejecting(
            "`max_tokens` must be less than or equal to `1000`, the maximum value for `max_tokens` is less than the `context_window`",
        ),
        Chat.answer("hi", true),
    ];
    let (gateway, upstream) = rig_speaking(Chat, replies).await;
    let body = tuned(Messages, &json!({"output_config": {"effort": "high"}, "stream": true}));

    assert_eq!(Heard::of(Messages, &gateway.call(Messages, &body).ask().await).said.text, "hi");

    let last = upstream.received()[2].json();
    assert_eq!(
        json!([
            last["reasoning_effort"],
            last["max_tokens"],
            last["stream_options"]["include_usage"]
        ]),
        json!([null, 1000, true])
    );
    assert_eq!(gateway.record().await["repairs"], json!(["reasoning_effort", "max_tokens"]));
}

#[tokio::test]
async fn a_mend_holds_only_for_its_model_and_for_the_requests_that_need_it() {
    for (message, rejected, sound) in [
        (
            "temperature: 5 is greater than the maximum of 2",
            json!({"temperature": 5}),
            json!({"temperature": 0.5}),
        ),
        (
            "`temperature` and `top_p` cannot both be specified",
            json!({"temperature": 1, "top_p": 1}),
            json!({"temperature": 1}),
        ),
        (
            "max_tokens must be at most 1000",
            json!({"max_tokens": 2000}),
            json!({"max_tokens": 500}),
        ),
        (
            "temperature is not supported",
            json!({"temperature": 1}),
            json!({"temperature": 1, "model": "other"}),
        ),
        (
            "temperature is not supported",
            json!({"temperature": 1}),
            json!({"temperature": 1, "reasoning_effort": "none"}),
        ),
    ] {
        let (gateway, upstream) = rig([rejecting(message), Chat.answer("hi", false)]).await;
        assert_eq!(gateway.call(Chat, &tuned(Chat, &rejected)).ask().await.status, 200);
        gateway.call(Chat, &tuned(Chat, &sound)).ask().await;
        assert_eq!(upstream.received()[2].body, tuned(Chat, &sound).to_string());
    }
}

#[tokio::test]
async fn a_mend_that_does_not_help_is_forgotten() {
    let (gateway, upstream) = rig([rejecting("temperature is not supported")]).await;
    let body = tuned(Chat, &json!({"temperature": 1}));
    for _ in 0..2 {
        assert_eq!(gateway.call(Chat, &body).ask().await.ours("attempts"), Some("2"));
    }
    assert_eq!(upstream.received()[2].json(), body);
}

#[tokio::test]
async fn nothing_that_carries_meaning_is_dropped_and_repairs_can_be_turned_off() {
    let body = tuned(
        Chat,
        &json!({"max_tokens": 2000, "temperature": 1, "stop": ["x"], "response_format": {"type": "json_object"}}),
    );
    for (config, message) in [
        ("", "Unsupported parameter: 'stop' is not supported with this model."),
        ("", "'response_format' of type 'json_object' is not supported"),
        ("", "messages[0]: the word temperature is not allowed"),
        (
            "",
            "'max_tokens' is too large: 2000. This model's maximum context length is 1000 tokens and your request has 900 input tokens.",
        ),
        (
            "",
            "max_tokens: `inputs` tokens + `max_new_tokens` must be <= 1000. Given: 25 `inputs` tokens",
        ),
        ("", "Requests with max_tokens > 1000 must have stream=true"),
        ("", "Tool call validation failed: missing properties: 'temperature'"),
        ("", "Could not finish the message. Please try again with higher max_tokens."),
        ("retry.repair = false", "temperature is not supported"),
    ] {
        let (gateway, _upstream) =
            rig_with(config, [rejecting(message), Chat.answer("hi", false)]).await;
        let answer = gateway.call(Chat, &body).ask().await;
        assert_eq!((answer.status, &*answer.message()), (400, message));
    }
}
