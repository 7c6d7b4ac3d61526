//! Each HTTP client speaks TLS, and believes only certificates that the system trusts.

use crate::support::*;
use rustls::pki_types::PrivateKeyDer;
use rustls::{AlertDescription, ServerConfig, ServerConnection, StreamOwned};
use serde_json::json;
use std::io::{BufRead, BufReader, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::{Arc, Mutex};

const MODELS: &str = r#"{"data": [{"id": "coder"}, {"id": "large"}]}"#;

/// An HTTPS server with a self-signed certificate, which answers everything with `MODELS`.
struct HttpsServer {
    url: String,
    certificate: String,
    /// Why clients broke off the handshake.
    alerts: Arc<Mutex<Vec<AlertDescription>>>,
}

impl HttpsServer {
    fn start() -> Self {
        let signed = rcgen::generate_simple_self_signed(["127.0.0.1".to_owned()]).unwrap();
        let key = PrivateKeyDer::try_from(signed.signing_key.serialize_der()).unwrap();
        #[expect(deprecated, reason = "ring is the provider that devdeck is built with")]
        let provider = rustls::crypto::ring::default_provider();
        let config = ServerConfig::builder_with_provider(provider.into())
            .with_safe_default_protocol_versions()
            .unwrap()
            .with_no_client_auth()
            .with_single_cert(vec![signed.cert.der().clone()], key)
            .unwrap();
        let config = Arc::new(config);
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let server = Self {
            url: format!("https://{}", listener.local_addr().unwrap()),
            certificate: signed.cert.pem(),
            alerts: Arc::default(),
        };
        let alerts = server.alerts.clone();
        std::thread::spawn(move || {
            for client in listener.incoming() {
                if let Err(error) = answer(client.unwrap(), config.clone())
                    && let Ok(rustls::Error::AlertReceived(alert)) = error.downcast()
                {
                    alerts.lock().unwrap().push(alert);
                }
            }
        });
        server
    }

    fn await_rejected_certificate(&self) {
        until(
            || "a client to reject the certificate".into(),
            || {
                let alerts = self.alerts.lock().unwrap();
                alerts.contains(&AlertDescription::UnknownCA).then_some(())
            },
        );
    }
}

fn answer(client: TcpStream, config: Arc<ServerConfig>) -> std::io::Result<()> {
    let mut stream = StreamOwned::new(ServerConnection::new(config).unwrap(), client);
    for line in BufReader::new(&mut stream).lines() {
        if line?.is_empty() {
            break;
        }
    }
    let length = MODELS.len();
    write!(
        stream,
        "HTTP/1.0 200 OK\r\ncontent-length: {length}\r\n\r\n{MODELS}"
    )?;
    stream.flush()
}

/// A project whose system trusts this certificate alone.
fn project_trusting(certificate: &str) -> Project {
    let mut project = Project::new();
    let file = project.aside("trusted.pem");
    std::fs::write(&file, certificate).unwrap();
    project
        .env
        .push(("SSL_CERT_FILE".into(), file.display().to_string()));
    project
}

fn project_trusting_another() -> Project {
    let mut parameters = rcgen::CertificateParams::default();
    parameters
        .distinguished_name
        .push(rcgen::DnType::CommonName, "Another authority");
    let key = rcgen::KeyPair::generate().unwrap();
    project_trusting(&parameters.self_signed(&key).unwrap().pem())
}

fn use_as_provider(project: &Project, server: &HttpsServer) {
    project.user_config(&format!(
        "agent = 'builtin'\nmodel = 'local/coder'\n\
         [providers.local]\napi = 'openai'\nbase_url = '{}/v1'\n\
         [providers.local.models.coder]\ncontext_window = 100000\n",
        server.url
    ));
}

#[test]
fn the_model_list_comes_from_a_server_whose_certificate_is_trusted() {
    let server = HttpsServer::start();
    let project = project_trusting(&server.certificate);
    use_as_provider(&project, &server);
    App::open(&project)
        .enter("/provider models local")
        .sees("has 2 models: coder, large");
}

#[test]
fn a_provider_with_an_unknown_certificate_is_refused() {
    let server = HttpsServer::start();
    let project = project_trusting_another();
    use_as_provider(&project, &server);
    App::open(&project).enter("Hello").sees("UnknownIssuer");
    server.await_rejected_certificate();
}

#[test]
fn an_mcp_server_with_an_unknown_certificate_is_refused() {
    let server = HttpsServer::start();
    let project = project_trusting_another();
    project.configure(&format!(
        "[mcp.servers.remote]\nurl = '{}/mcp'\npolicy = 'allow'",
        server.url
    ));
    Router::start(&project, "guarded").refuses(
        "mcp.mcp_discover",
        json!({"server": "remote"}),
        "cannot connect to it",
    );
    server.await_rejected_certificate();
}
