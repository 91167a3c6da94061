//! A loopback WebSocket server. Only its newest connection is served.

use parking_lot::Mutex;
use serde_json::Value;
use std::net::{TcpListener, TcpStream};
use std::sync::Arc;
use std::sync::mpsc::{Receiver, Sender, TryRecvError, channel};
use std::time::Duration;
use tokio_tungstenite::tungstenite::protocol::CloseFrame;
use tokio_tungstenite::tungstenite::{self, Error, Message};

#[derive(Clone)]
pub struct Sockets {
    pub url: String,
    listener: Arc<TcpListener>,
    newest: Arc<Mutex<Option<Sender<Message>>>>,
}

impl Sockets {
    pub fn bind() -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        Self {
            url: format!("ws://{}", listener.local_addr().unwrap()),
            listener: listener.into(),
            newest: Arc::default(),
        }
    }

    /// `hear` gets `None` as a connection opens, and then each of its messages.
    pub fn serve(&self, hear: impl Fn(Option<Value>) + Send + Sync + 'static) {
        let (sockets, hear) = (self.clone(), Arc::new(hear));
        std::thread::spawn(move || {
            for stream in sockets.listener.incoming().flatten() {
                let (sockets, hear) = (sockets.clone(), hear.clone());
                std::thread::spawn(move || sockets.talk(stream, &*hear));
            }
        });
    }

    fn talk(&self, stream: TcpStream, hear: &dyn Fn(Option<Value>)) -> Option<()> {
        stream.set_nodelay(true).ok()?;
        let mut socket = tungstenite::accept(stream).ok()?;
        socket.get_ref().set_read_timeout(Some(Duration::from_millis(5))).ok()?;
        let (sender, outgoing): (_, Receiver<Message>) = channel();
        *self.newest.lock() = Some(sender);
        hear(None);
        loop {
            match outgoing.try_recv() {
                Ok(message) => socket.send(message).ok()?,
                Err(TryRecvError::Disconnected) => return None,
                Err(TryRecvError::Empty) => match socket.read() {
                    Ok(Message::Text(text)) => hear(serde_json::from_str(&text).ok()),
                    Err(Error::Io(error)) if error.kind() == std::io::ErrorKind::WouldBlock => {}
                    outcome => drop(outcome.ok()?),
                },
            }
        }
    }

    pub fn is_open(&self) -> bool {
        self.write(Message::Ping(Default::default()))
    }

    /// What no connection takes is lost.
    pub fn send(&self, message: impl ToString) {
        self.write(Message::text(message.to_string()));
    }

    pub fn close(&self, code: u16) {
        self.write(Message::Close(Some(CloseFrame { code: code.into(), reason: "".into() })));
    }

    fn write(&self, message: Message) -> bool {
        self.newest.lock().as_ref().is_some_and(|sender| sender.send(message).is_ok())
    }
}
