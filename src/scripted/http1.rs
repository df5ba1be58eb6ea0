//! Just enough HTTP/1.1 to read a request and write a reply.

use std::fmt::Write;
use std::io;
use std::time::{Duration, Instant};

use bytes::{Buf, Bytes, BytesMut};
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt};
use tokio::time::timeout;

use super::received::Received;
use super::reply::{Reply, ReplyEnding, ReplyStep};

pub(super) async fn read_request(
    from: &mut (impl AsyncRead + Unpin),
    buffer: &mut BytesMut,
) -> io::Result<Received> {
    let mut received = loop {
        let mut headers = [httparse::EMPTY_HEADER; 100];
        let mut head = httparse::Request::new(&mut headers);
        if let httparse::Status::Complete(len) = head.parse(buffer).map_err(io::Error::other)? {
            let to_pair = |header: &httparse::Header<'_>| {
                (header.name.to_owned(), String::from_utf8_lossy(header.value).into_owned())
            };
            let received = Received {
                at: Instant::now(),
                method: head.method.unwrap_or_default().to_owned(),
                target: head.path.unwrap_or_default().to_owned(),
                headers: head.headers.iter().map(to_pair).collect(),
                body: Bytes::new(),
            };
            buffer.advance(len);
            break received;
        }
        fill(from, buffer, 4096).await?;
    };

    let len = received.header("content-length").and_then(|len| len.parse().ok()).unwrap_or(0);
    while buffer.len() < len {
        fill(from, buffer, len - buffer.len()).await?;
    }
    received.body = buffer.split_to(len).freeze();
    Ok(received)
}

async fn fill(
    from: &mut (impl AsyncRead + Unpin),
    buffer: &mut BytesMut,
    room: usize,
) -> io::Result<()> {
    buffer.reserve(room);
    if from.read_buf(buffer).await? == 0 {
        Err(io::ErrorKind::UnexpectedEof.into())
    } else {
        Ok(())
    }
}

pub(super) async fn write_reply(
    to: &mut (impl AsyncRead + AsyncWrite + Unpin),
    reply: Reply,
) -> io::Result<ReplyEnding> {
    wait(to, reply.delay).await?;

    let mut pending = Vec::new();
    if let Some(status) = reply.status {
        let mut head = format!("HTTP/1.1 {status} Scripted\r\ntransfer-encoding: chunked\r\n");
        for (name, value) in &reply.headers {
            write!(head, "{name}: {value}\r\n").map_err(io::Error::other)?;
        }
        pending.extend([head.as_bytes(), b"\r\n"].concat());
    }

    for step in reply.steps {
        match step {
            ReplyStep::Queue(bytes) => add_chunk(&mut pending, &bytes),
            ReplyStep::Send(bytes) => {
                add_chunk(&mut pending, &bytes);
                write_out(to, &mut pending).await?;
            }
            ReplyStep::Pause(pause) => {
                write_out(to, &mut pending).await?;
                wait(to, pause).await?;
            }
        }
    }

    if let ReplyEnding::Clean = reply.ending {
        pending.extend(b"0\r\n\r\n");
    }
    write_out(to, &mut pending).await?;
    if let ReplyEnding::Hang = reply.ending {
        wait(to, Duration::MAX).await?;
    }
    Ok(reply.ending)
}

/// Skips an empty chunk, which would end the body.
fn add_chunk(pending: &mut Vec<u8>, bytes: &[u8]) {
    if !bytes.is_empty() {
        pending.extend([format!("{:x}\r\n", bytes.len()).as_bytes(), bytes, b"\r\n"].concat());
    }
}

async fn write_out(to: &mut (impl AsyncWrite + Unpin), pending: &mut Vec<u8>) -> io::Result<()> {
    to.write_all(&std::mem::take(pending)).await?;
    to.flush().await
}

/// Sleeps for `time`, and fails as soon as the peer leaves.
async fn wait(peer: &mut (impl AsyncRead + Unpin), time: Duration) -> io::Result<()> {
    if time.is_zero() || timeout(time, peer.read_u8()).await.is_err() {
        return Ok(());
    }
    Err(io::ErrorKind::ConnectionAborted.into())
}
