//! A socket that only this user can reach, and a relay to it for programs that speak on stdio. On Linux
//! it has an abstract name, so that even a kill leaves no file.

use super::detached::{PrivateListener, accept_own_user};
use super::portable::is_portable;
use super::process;
use std::ffi::OsString;
use std::io::{self, Read, Write};
use std::net::Shutdown;
use std::os::unix::net;
use std::process::ExitCode;
use tokio::net::{UnixListener, UnixStream};

/// The first argument that makes the binary the relay.
pub const ARGUMENT: &str = "__relay";

pub struct Listener {
    listener: UnixListener,
    name: String,
    _folder: Option<tempfile::TempDir>,
}

fn address(name: &str) -> String {
    if name.starts_with('/') {
        name.to_owned()
    } else {
        format!("\0{name}")
    }
}

impl Listener {
    pub fn open() -> io::Result<Self> {
        if is_portable() {
            let private = PrivateListener::open()?;
            let name = private.path().display().to_string();
            let (listener, folder) = private.into_parts();
            return Ok(Self {
                listener,
                name,
                _folder: Some(folder),
            });
        }
        let name = format!("devdeck-{:032x}", fastrand::u128(..));
        Ok(Self {
            listener: UnixListener::bind(address(&name))?,
            name,
            _folder: None,
        })
    }

    /// The command whose standard input and output lead here.
    pub fn relay(&self) -> Vec<String> {
        vec![process::own_path(), ARGUMENT.into(), self.name.clone()]
    }

    pub async fn accept(&self) -> io::Result<UnixStream> {
        accept_own_user(&self.listener).await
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
    match UnixStream::connect(address(name)).await {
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

fn connect(name: &[u8]) -> io::Result<net::UnixStream> {
    #[cfg(target_os = "linux")]
    if !name.starts_with(b"/") {
        use std::os::linux::net::SocketAddrExt;
        return net::UnixStream::connect_addr(&net::SocketAddr::from_abstract_name(name)?);
    }
    net::UnixStream::connect(&*String::from_utf8_lossy(name))
}

fn relay(name: &[u8]) -> io::Result<()> {
    let stream = connect(name)?;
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
