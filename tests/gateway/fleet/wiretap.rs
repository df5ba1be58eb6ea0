//! Stands between nodes and Postgres, to watch, stall or cut what passes.

use std::sync::{Arc, Mutex};

use memchr::memmem;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::{TcpListener, TcpStream};

use super::*;

/// `ReadyForQuery` outside a transaction: whatever came before it has committed.
const READY: &[u8] = b"Z\0\0\0\x05I";

pub struct Wiretap {
    port: u16,
    state: Arc<Mutex<State>>,
}

#[derive(Default)]
struct State {
    is_stalled: bool,
    cuts_owed: usize,
    replies: Vec<u8>,
}

impl Wiretap {
    pub async fn before(postgres: &Postgres) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let tap = Self { port: listener.local_addr().unwrap().port(), state: Arc::default() };
        let (port, state) = (postgres.port(), Arc::clone(&tap.state));
        tokio::spawn(async move {
            while let Ok((node, _)) = listener.accept().await {
                tokio::spawn(relay(node, port, Arc::clone(&state)));
            }
        });
        tap
    }

    pub fn url(&self) -> String {
        Postgres::url_at(self.port)
    }

    pub fn stall(&self, is_stalled: bool) {
        self.state.lock().unwrap().is_stalled = is_stalled;
    }

    /// Lets the next batch of records commit, and closes its connection in place of the reply.
    pub async fn cut_after_a_commit(&self) {
        self.state.lock().unwrap().cuts_owed += 1;
        eventually("the cut", async || self.state.lock().unwrap().cuts_owed == 0).await;
    }

    /// What Postgres has sent since the last look.
    pub fn take_replies(&self) -> String {
        String::from_utf8_lossy(&std::mem::take(&mut self.state.lock().unwrap().replies))
            .into_owned()
    }
}

async fn relay(mut node: TcpStream, port: u16, state: Arc<Mutex<State>>) -> std::io::Result<()> {
    let mut postgres = TcpStream::connect(("127.0.0.1", port)).await?;
    node.set_nodelay(true).and(postgres.set_nodelay(true))?;
    let (mut up, mut down, mut holds_records) = (vec![0; 1 << 16], vec![0; 1 << 16], false);
    loop {
        let (is_up, len) = tokio::select! {
            len = node.read(&mut up) => (true, len?),
            len = postgres.read(&mut down) => (false, len?),
        };
        while state.lock().unwrap().is_stalled {
            tokio::time::sleep(millis(10)).await;
        }
        if len == 0 {
            return Ok(());
        } else if is_up {
            holds_records |= memmem::find(&up[..len], br#""outcome":"ok""#).is_some();
            postgres.write_all(&up[..len]).await?;
            continue;
        }
        {
            let mut state = state.lock().unwrap();
            if down[..len].ends_with(READY)
                && std::mem::take(&mut holds_records)
                && state.cuts_owed > 0
            {
                state.cuts_owed -= 1;
                return Ok(());
            }
            state.replies.extend(&down[..len]);
        }
        node.write_all(&down[..len]).await?;
    }
}
