//! The SOCKS5 proxy that is the headless browser's only way out. It connects to the very address
//! that it has checked, so a redirect, a subresource, a web socket and a name that changes its
//! address all meet the same rule.

use super::address::may_visit;
use crate::base::lock;
use std::collections::BTreeSet;
use std::io;
use std::net::{IpAddr, SocketAddr};
use std::sync::{Arc, Mutex};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::{TcpListener, TcpStream};
use tokio::task::JoinSet;
use tokio_util::task::AbortOnDropHandle;

// The messages of RFC 1928. Chromium always sends the host as a name.
const NO_AUTHENTICATION: [u8; 2] = [5, 0];
const CONNECT_TO_NAME: u32 = 0x05_01_00_03;
const CONNECTED: [u8; 10] = [5, 0, 0, 1, 0, 0, 0, 0, 0, 0];

const REFUSALS_KEPT: usize = 10;

/// What the page that is being read may reach, and what it has been refused.
struct Access {
    allowed: Vec<String>,
    refused: BTreeSet<String>,
}

/// Empty between reads, so that the browser makes no calls of its own.
type SharedAccess = Arc<Mutex<Option<Access>>>;

pub struct Proxy {
    pub address: SocketAddr,
    access: SharedAccess,
    _server: AbortOnDropHandle<()>,
}

/// The proxy carries connections until this is dropped, as it also is when a read is cancelled.
pub struct Permit(SharedAccess);

impl Proxy {
    pub async fn start() -> io::Result<Self> {
        let listener = TcpListener::bind("127.0.0.1:0").await?;
        let address = listener.local_addr()?;
        let access = SharedAccess::default();
        let server = tokio::spawn(serve(listener, access.clone()));
        Ok(Self {
            address,
            access,
            _server: AbortOnDropHandle::new(server),
        })
    }

    /// Lets the browser reach public addresses, and the `allowed` hosts.
    pub fn permit(&self, allowed: &[String]) -> Permit {
        *lock(&self.access) = Some(Access {
            allowed: allowed.to_vec(),
            refused: BTreeSet::new(),
        });
        Permit(self.access.clone())
    }
}

impl Permit {
    /// Gives the first few `host:port` that were refused.
    pub fn end(self) -> Vec<String> {
        match lock(&self.0).take() {
            Some(access) => Vec::from_iter(access.refused),
            None => Vec::new(),
        }
    }
}

impl Drop for Permit {
    fn drop(&mut self) {
        *lock(&self.0) = None;
    }
}

async fn serve(listener: TcpListener, access: SharedAccess) {
    let mut relays = JoinSet::new();
    while let Ok((client, _)) = listener.accept().await {
        // A relay that failed has closed its connection, which is how the browser learns of it.
        while relays.try_join_next().is_some() {}
        relays.spawn(relay(client, access.clone()));
    }
}

async fn read_with_length(client: &mut TcpStream) -> io::Result<Vec<u8>> {
    let length = client.read_u8().await?;
    let mut bytes = vec![0; length.into()];
    client.read_exact(&mut bytes).await?;
    Ok(bytes)
}

async fn relay(mut client: TcpStream, access: SharedAccess) -> io::Result<()> {
    let _version = client.read_u8().await?;
    let _authentication_methods = read_with_length(&mut client).await?;
    client.write_all(&NO_AUTHENTICATION).await?;
    if client.read_u32().await? != CONNECT_TO_NAME {
        return Ok(());
    }
    let Some(allowed) = lock(&access).as_ref().map(|access| access.allowed.clone()) else {
        return Ok(());
    };
    let host = read_with_length(&mut client).await?;
    let host = String::from_utf8_lossy(&host);
    let port = client.read_u16().await?;
    let resolved: Vec<SocketAddr> = tokio::net::lookup_host((&*host, port)).await?.collect();
    let addresses: Vec<IpAddr> = resolved.iter().map(SocketAddr::ip).collect();
    if !may_visit(&host, port, &addresses, &allowed) {
        if let Some(access) = lock(&access).as_mut()
            && access.refused.len() < REFUSALS_KEPT
        {
            access.refused.insert(format!("{host}:{port}"));
        }
        return Ok(());
    }
    let mut server = TcpStream::connect(resolved.as_slice()).await?;
    client.write_all(&CONNECTED).await?;
    tokio::io::copy_bidirectional(&mut client, &mut server).await?;
    Ok(())
}
