//! A socket that only this user can reach and that leaves no file, and a relay to it for programs
//! that speak on stdio.

use super::process;
use std::ffi::OsString;
use std::io::{self, Read, Write};
use std::net::Shutdown;
use std::os::linux::net::SocketAddrExt;
use std::os::unix::net::{self, SocketAddr};
use std::process::ExitCode;
use tokio::net::{UnixListener, UnixStream};

/// The first argument that makes the binary the relay.
pub const ARGUMENT: &str = "__relay";

pub struct Listener {
    listener: UnixListener,
    name: String,
}

impl Listener {
    pub fn open() -> io::Result<Self> {
        let name = format!("devdeck-{:032x}", fastrand::u128(..));
        Ok(Self {
            listener: UnixListener::bind(format!("\0{name}"))?,
            name,
        })
    }

    /// The command whose standard input and output lead here.
    pub fn relay(&self) -> Vec<String> {
        vec![process::own_path(), ARGUMENT.into(), self.name.clone()]
    }

    pub async fn accept(&self) -> io::Result<UnixStream> {
        loop {
            let (stream, _) = self.listener.accept().await?;
            if stream
                .peer_cred()
                .is_ok_and(|peer| peer.uid() == rustix::process::geteuid().as_raw())
            {
                return Ok(stream);
            }
        }
    }
}

/// Spares the relay's process, if `command` is one.
pub async fn connect_directly(command: &[String]) -> Option<UnixStream> {
    let [_, argument, name] = command else {
        return None;
    };
    if argument != ARGUMENT {
        return None;
    }
    match UnixStream::connect(format!("\0{name}")).await {
        Ok(stream) => Some(stream),
        Err(error) => {
            // The caller starts the relay instead, which reports it.
            tracing::debug!(%error, "cannot connect without a relay");
            None
        }
    }
}

/// `io::copy` may splice, which holds a pipe while it waits on the socket.
fn pump(mut from: impl Read, mut to: impl Write) -> io::Result<()> {
    let mut buffer = [0; 16 * 1024];
    while let length @ 1.. = from.read(&mut buffer)? {
        to.write_all(&buffer[..length])?;
        to.flush()?;
    }
    Ok(())
}

fn relay(name: &[u8]) -> io::Result<()> {
    let stream = net::UnixStream::connect_addr(&SocketAddr::from_abstract_name(name)?)?;
    let upward = stream.try_clone()?;
    std::thread::spawn(move || {
        let sent = pump(io::stdin(), &upward);
        // However the input ended, this ends the other direction too.
        upward.shutdown(Shutdown::Both)?;
        sent
    });
    pump(stream, io::stdout())
}

/// The argument is the socket's name.
pub fn main(arguments: &[OsString]) -> ExitCode {
    let name = arguments.first().cloned().unwrap_or_default();
    match relay(name.as_encoded_bytes()) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("cannot reach devdeck: {error}");
            ExitCode::FAILURE
        }
    }
}
