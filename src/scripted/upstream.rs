//! An upstream on raw sockets that follows a script, so that it can fail as no HTTP library would.

use std::io;
use std::net::{Ipv4Addr, SocketAddr};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use bytes::BytesMut;
use parking_lot::Mutex;
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::{TcpSocket, TcpStream};
use tokio::task::JoinSet;
use tokio_util::task::AbortOnDropHandle;

use super::http1::{read_request, write_reply};
use super::received::Received;
use super::reply::{Reply, ReplyEnding};

/// The behaviour of a scripted upstream: it chooses each reply, and records requests and connections.
pub struct Script {
    respond: Box<dyn Fn(&Received) -> Reply + Send + Sync>,
    received: Arc<Mutex<Vec<Received>>>,
    /// Answers the gateway's own requests for a price list, which are no part of the script.
    price_list: Mutex<Option<Arc<Script>>>,
    connections: AtomicUsize,
    open_connections: AtomicUsize,
}

impl Script {
    /// Gives `replies` in order, the last one over and over, and keeps every request.
    pub fn of(replies: impl IntoIterator<Item = Reply>) -> Arc<Self> {
        let replies: Vec<Reply> = replies.into_iter().collect();
        let received = Arc::new(Mutex::new(Vec::new()));
        let kept = Arc::clone(&received);
        let respond = move |request: &Received| {
            let mut kept = kept.lock();
            kept.push(request.clone());
            replies.get(kept.len() - 1).or(replies.last()).cloned().unwrap_or_else(Reply::nothing)
        };
        Arc::new(Self { received, ..Self::new(respond) })
    }

    /// Asks `respond` each time, and keeps nothing.
    pub fn by(respond: impl Fn(&Received) -> Reply + Send + Sync + 'static) -> Arc<Self> {
        Arc::new(Self::new(respond))
    }

    fn new(respond: impl Fn(&Received) -> Reply + Send + Sync + 'static) -> Self {
        Self {
            respond: Box::new(respond),
            received: Arc::default(),
            price_list: Mutex::default(),
            connections: AtomicUsize::new(0),
            open_connections: AtomicUsize::new(0),
        }
    }

    /// Sets the replies to requests for a price list. Without them, those get a 404.
    pub fn lists_prices(&self, replies: impl IntoIterator<Item = Reply>) -> Arc<Self> {
        let script = Self::of(replies);
        *self.price_list.lock() = Some(Arc::clone(&script));
        script
    }

    fn reply(&self, request: &Received) -> Reply {
        if !request.target.contains("/model/info") {
            return (self.respond)(request).with_model_of(request);
        }
        let price_list = self.price_list.lock();
        price_list.as_ref().map_or(Reply::status(404), |script| (script.respond)(request))
    }

    pub fn received(&self) -> Vec<Received> {
        self.received.lock().clone()
    }

    pub fn connections(&self) -> usize {
        self.connections.load(Ordering::Relaxed)
    }

    pub fn open_connections(&self) -> usize {
        self.open_connections.load(Ordering::Relaxed)
    }

    /// Serves one connection of any kind. True if it is to be reset, and not just closed.
    pub async fn serve(&self, mut connection: impl AsyncRead + AsyncWrite + Unpin) -> bool {
        self.connections.fetch_add(1, Ordering::Relaxed);
        self.open_connections.fetch_add(1, Ordering::Relaxed);

        let mut buffer = BytesMut::new();
        let mut ending = ReplyEnding::Clean;
        while let ReplyEnding::Clean = ending
            && let Ok(request) = read_request(&mut connection, &mut buffer).await
        {
            let reply = self.reply(&request);
            drop(request);
            ending = write_reply(&mut connection, reply).await.unwrap_or(ReplyEnding::Close);
        }

        self.open_connections.fetch_sub(1, Ordering::Relaxed);
        matches!(ending, ReplyEnding::Reset)
    }
}

/// A server that follows a script on a loopback port, until it is dropped.
pub struct ScriptedUpstream {
    pub address: SocketAddr,
    script: Arc<Script>,
    _server: AbortOnDropHandle<()>,
}

impl ScriptedUpstream {
    pub fn start(script: Arc<Script>) -> io::Result<Self> {
        let socket = TcpSocket::new_v4()?;
        socket.bind((Ipv4Addr::LOCALHOST, 0).into())?;
        Self::start_on(socket, script)
    }

    /// Listens on a bound `socket`, which has kept its port while refusing connections.
    pub fn start_on(socket: TcpSocket, script: Arc<Script>) -> io::Result<Self> {
        let listener = socket.listen(4096)?;
        let address = listener.local_addr()?;

        let shared = Arc::clone(&script);
        let server = tokio::spawn(async move {
            let mut connections = JoinSet::new();
            while let Ok((socket, _)) = listener.accept().await {
                while connections.try_join_next().is_some() {}
                connections.spawn(serve_socket(Arc::clone(&shared), socket));
            }
        });
        Ok(Self { address, script, _server: AbortOnDropHandle::new(server) })
    }

    pub fn url(&self) -> String {
        format!("http://{}/v1", self.address)
    }
}

async fn serve_socket(script: Arc<Script>, mut socket: TcpStream) -> io::Result<()> {
    socket.set_nodelay(true)?;
    if script.serve(&mut socket).await { socket.set_zero_linger() } else { Ok(()) }
}

impl std::ops::Deref for ScriptedUpstream {
    type Target = Script;

    fn deref(&self) -> &Script {
        &self.script
    }
}
