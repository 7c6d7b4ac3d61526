//! The SOCKS5 proxy that is the headless browser's only way out. It connects to the very address that it has
//! checked, so a redirect, a subresource, a web socket and a name that changes its address all meet the same rule.

use super::address::may_visit;
use crate::capability::lock;
use std::collections::BTreeSet;
use std::io;
use std::net::{IpAddr, SocketAddr};
use std::sync::{Arc, Mutex};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::{TcpListener, TcpStream};
use tokio::task::JoinSet;

/// Open while a page is being read, so that the browser makes no calls of its own.
#[derive(Default)]
pub struct Opening {
    pub allowed: Vec<String>,
    pub refused: BTreeSet<String>,
}

pub type Shared = Arc<Mutex<Option<Opening>>>;

pub async fn serve(listener: TcpListener, opening: Shared) {
    let mut links = JoinSet::new();
    while let Ok((client, _)) = listener.accept().await {
        while links.try_join_next().is_some() {}
        links.spawn(carry(client, opening.clone()));
    }
}

async fn counted(client: &mut TcpStream) -> io::Result<Vec<u8>> {
    let mut bytes = vec![0; client.read_u8().await?.into()];
    client.read_exact(&mut bytes).await.map(|_| bytes)
}

/// RFC 1928, with no authentication. Chromium always sends the host as a name.
async fn carry(mut client: TcpStream, opening: Shared) -> io::Result<()> {
    const CONNECT_TO_NAME: u32 = 0x05_01_00_03;
    client.read_u8().await?;
    counted(&mut client).await?;
    client.write_all(&[5, 0]).await?;
    let (CONNECT_TO_NAME, Some(allowed)) = (
        client.read_u32().await?,
        lock(&opening).as_ref().map(|open| open.allowed.clone()),
    ) else {
        return Ok(());
    };
    let (host, port) = (
        String::from_utf8_lossy(&counted(&mut client).await?).into_owned(),
        client.read_u16().await?,
    );
    let resolved: Vec<SocketAddr> = tokio::net::lookup_host((host.as_str(), port))
        .await?
        .collect();
    if !may_visit(
        &host,
        port,
        &resolved.iter().map(SocketAddr::ip).collect::<Vec<IpAddr>>(),
        &allowed,
    ) {
        lock(&opening)
            .iter_mut()
            .filter(|open| open.refused.len() < 10)
            .for_each(|open| _ = open.refused.insert(format!("{host}:{port}")));
        return Ok(());
    }
    let mut server = TcpStream::connect(&resolved[..]).await?;
    client.write_all(&[5, 0, 0, 1, 0, 0, 0, 0, 0, 0]).await?;
    tokio::io::copy_bidirectional(&mut client, &mut server)
        .await
        .map(drop)
}
