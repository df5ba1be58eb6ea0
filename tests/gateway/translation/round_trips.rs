//! Random conversations and answers, across every pair of dialects and back.

use fastrand::Rng;

use super::mocks::transcript;
use super::*;

const CONVERSATIONS: usize = 6;
const TURNS: usize = 5;

fn random_text(random: &mut Rng) -> String {
    let words = [
        "a",
        "Zoë",
        " ",
        "\n",
        "\n\n",
        "\"",
        "\\",
        "\\n",
        "😀",
        "\u{1}",
        "data: [DONE]",
        "{",
        "}",
        "</",
        "\u{2028}",
    ];
    let rest = (0..random.usize(..12)).map(|_| words[random.usize(..words.len())]);
    ["x"].into_iter().chain(rest).collect()
}

fn random_answer(random: &mut Rng, turn: usize) -> Said {
    let mut said = Said::default();
    if random.bool() {
        said.reasoning = random_text(random);
    }
    for call in 0..random.usize(..4).saturating_sub(1) {
        let arguments = match random.u8(..3) {
            0 => json!({}),
            1 => json!({"command": random_text(random)}),
            _ => {
                json!({random_text(random): [random.u32(..), null, {"deep": random_text(random)}]})
            }
        };
        said = said.calling(&format!("call_{turn}_{call}"), "run", arguments);
    }
    if said.calls.is_empty() || random.bool() {
        said.text = random_text(random);
    }

    let cached = random.u64(..1000);
    said.tokens = [cached + random.u64(1..1000), cached, random.u64(1..1000)];
    said.is_cut_short = said.calls.is_empty() && random.u8(..5) == 0;
    said
}

fn random_prompt(api: Api, random: &mut Rng) -> Value {
    let text = random_text(random);
    let url = "data:image/png;base64,AAAA";
    let parts = match api {
        Api::Chat => {
            json!([{"type": "text", "text": text}, {"type": "image_url", "image_url": {"url": url}}])
        }
        Api::Responses => {
            json!([{"type": "input_text", "text": text}, {"type": "input_image", "image_url": url}])
        }
        Api::Messages => {
            json!([{"type": "text", "text": text}, {"type": "image", "source": {"type": "base64", "media_type": "image/png", "data": "AAAA"}}])
        }
    };
    if random.bool() { user(&text) } else { json!({"role": "user", "content": parts}) }
}

/// The stream, cut into writes at random bytes.
fn split(stream: &str, random: &mut Rng) -> Reply {
    let mut reply = Reply::stream();
    let mut rest = stream.as_bytes();
    while !rest.is_empty() {
        let longest = if random.bool() { 4 } else { 300 };
        let (piece, after) = rest.split_at(random.usize(1..=longest).min(rest.len()));
        reply = reply.send(piece.to_vec());
        rest = after;
    }
    reply
}

fn with_history(api: Api, history: &[Value], streamed: bool) -> Value {
    let schema = json!({"type": "object", "properties": {}});
    let mut body = match api {
        Api::Chat => {
            let tools =
                json!([{"type": "function", "function": {"name": "run", "parameters": schema}}]);
            request(
                api,
                history.into(),
                json!({"tools": tools, "stream_options": {"include_usage": true}}),
            )
        }
        Api::Responses => {
            let tools = json!([{"type": "function", "name": "run", "parameters": schema}]);
            request(api, history.into(), json!({"tools": tools, "instructions": "Be brief."}))
        }
        Api::Messages => {
            let tools = json!([{"name": "run", "input_schema": schema}]);
            request(api, history.into(), json!({"tools": tools, "system": "Be brief."}))
        }
    };
    body["stream"] = streamed.into();
    body
}

/// Across a second gateway only a tool loop needs it back. Chat sends its seals after the text, and
/// a client gets no part after the text that ends a turn.
fn assert_reasoning_is_back(api: Api, sent: &Value, earlier: &[(Said, bool)], gateways: usize) {
    let thoughts = earlier.iter().map(|(said, _)| said).filter(|it| !it.reasoning.is_empty());
    for said in thoughts.filter(|it| gateways == 1 || !it.calls.is_empty()) {
        let member = match api {
            Api::Chat => format!("\"reasoning_content\":{}", json!(said.reasoning)),
            _ => json!(format!("sealed:{}", said.reasoning)).to_string(),
        };
        assert!(sent.to_string().contains(&member), "{member} in {sent}");
    }
}

/// A client holds conversations through a row of gateways, which speak `dialects` upstream.
async fn converse(client: Api, dialects: &[Api], seed: u64) {
    let upstream = *dialects.last().unwrap();
    let mut random = Rng::with_seed(seed);
    let turns: Vec<(Said, bool)> = (0..CONVERSATIONS * TURNS)
        .map(|turn| (random_answer(&mut random, turn), random.bool()))
        .collect();
    let replies = turns.iter().map(|(said, streamed)| {
        if *streamed {
            split(&said.events(upstream), &mut random)
        } else {
            said.reply(upstream, false)
        }
    });
    let (mut gateway, server) = rig_speaking(upstream, replies.collect()).await;

    let mut further = Vec::new();
    for dialect in dialects.iter().rev().skip(1) {
        let table =
            format!("[[upstreams]]\nurl = \"http://{}\"\n{}", gateway.address, speaks(*dialect));
        let home = Home::with_config(&table);
        further.push(std::mem::replace(&mut gateway, home.start(&mut home.command()).await));
    }

    for conversation in turns.chunks(TURNS) {
        let mut history = vec![random_prompt(client, &mut random)];
        let mut earlier: Option<Value> = None;
        for (turn, (said, streamed)) in conversation.iter().enumerate() {
            let body = with_history(client, &history, *streamed);
            let heard = Heard::of(client, &gateway.call(client, &body).ask().await);
            assert_eq!(&heard.said, said, "seed {seed}");
            heard.assert_stop_fits(client);

            let received = server.received().pop().unwrap();
            let sent = received.json();
            assert_eq!(rejection(upstream, &received), None, "seed {seed}: {sent}");
            assert_eq!(transcript(&sent), transcript(&body), "seed {seed}");

            let entries = sent[upstream.history_key()].as_array().unwrap();
            let earlier_entries = earlier.as_ref().map_or(&[][..], |it| it.as_array().unwrap());
            assert!(entries.starts_with(earlier_entries), "seed {seed}: {sent}");
            assert_reasoning_is_back(upstream, &sent, &conversation[..turn], dialects.len());
            earlier = Some(entries.clone().into());

            history.extend(heard.entries);
            for (id, ..) in &said.calls {
                history.push(client.result(id, &random_text(&mut random).into(), false));
            }
            if said.calls.is_empty() || random.bool() {
                history.push(random_prompt(client, &mut random));
            }
        }
    }
}

#[tokio::test]
async fn every_pair_keeps_the_conversation_its_prefix_its_reasoning_and_the_answer() {
    for ((client, upstream), seed) in pairs().zip(1..) {
        converse(client, &[upstream], seed).await;
    }
}

#[tokio::test]
async fn so_does_every_way_there_and_back_through_two_gateways() {
    for ((client, between), seed) in pairs().zip(11..) {
        converse(client, &[between, client], seed).await;
    }
}

#[tokio::test]
async fn a_stream_gives_the_same_answer_wherever_it_is_split() {
    let said = Said::text("Zoë 😀").thinking("hm").calling("c1", "run", json!({"a": "\n"}));
    for (client, upstream) in pairs() {
        let stream = said.events(upstream);
        let byte_by_byte =
            stream.bytes().fold(Reply::stream(), |reply, byte| reply.send(vec![byte]));
        let body = with_history(client, &[user("hi")], true);
        assert_eq!(heard(client, upstream, body, byte_by_byte).await.said, said);
    }
}

#[tokio::test]
async fn the_same_history_gives_the_same_bytes_after_a_restart() {
    for (client, upstream) in pairs() {
        let said = Said::text("On it.").thinking("hm").calling("functions.run:0", "run", json!({}));
        let (mut gateway, server) = rig_speaking(upstream, vec![said.reply(upstream, false)]).await;
        let mut history = vec![user("hi")];
        let heard = Heard::of(
            client,
            &gateway.call(client, &with_history(client, &history, false)).ask().await,
        );
        history.extend(heard.entries);
        history.push(client.result(&heard.said.calls[0].0, &"done".into(), false));

        let body = with_history(client, &history, false);
        gateway.call(client, &body).ask().await;
        gateway.stop().await;
        let restarted = gateway.home.start(&mut gateway.home.command()).await;
        restarted.call(client, &body).ask().await;

        let received = server.received();
        assert_eq!(received[1].body, received[2].body);
        assert!(received[2].json().to_string().contains("\"hm\""));
    }
}

#[tokio::test]
async fn reasoning_reaches_no_other_upstream_or_model_translated_or_not() {
    for (client, first) in pairs() {
        let said = Said::text("").thinking("secret thought").calling("c1", "run", json!({}));
        let heard = heard(
            client,
            first,
            with_history(client, &[user("hi")], true),
            said.reply(first, true),
        )
        .await;
        let mut history = vec![user("hi")];
        history.extend(heard.entries);
        history.push(client.result("c1", &"done".into(), false));
        let mut body = with_history(client, &history, false);
        body.as_object_mut().unwrap().remove("stream_options");
        if client == Api::Messages {
            body["thinking"] = json!({"type": "enabled", "budget_tokens": 2000});
        }

        for next in Api::ALL {
            let sent = sent(client, next, &body).await;
            assert!(
                !sent.to_string().contains("secret") && !sent.to_string().contains("steadygate"),
                "{sent}"
            );
            assert_eq!(transcript(&sent), transcript(&body));
        }
    }
}
