//! Where the headless browser may go.

use crate::base::{Problem, Result};
use reqwest::Url;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};

pub fn web_url(typed: &str) -> Result<Url> {
    let url = Url::parse(typed.trim()).map_err(|error| {
        Problem::literal(format!(
            "That is no URL ({error}). Give one that begins with https://."
        ))
    })?;
    let scheme = url.scheme();
    if scheme != "http" && scheme != "https" {
        return Err(Problem::literal(format!(
            "Only http and https are opened, and not {scheme}."
        )));
    }
    if !url.username().is_empty() || url.password().is_some() {
        return Err(Problem::literal(
            "A URL with a user or a password is refused.",
        ));
    }
    Ok(url)
}

/// `resolved` is every address of `host`. An entry of `allowed` is `HOST:PORT`, or `HOST` for all
/// its ports.
pub fn may_visit(host: &str, port: u16, resolved: &[IpAddr], allowed: &[String]) -> bool {
    let normalize = |name: &str| name.trim().replace(['[', ']'], "").to_lowercase();
    let names = [normalize(host), normalize(&format!("{host}:{port}"))];
    let is_allowed = allowed
        .iter()
        .any(|entry| names.contains(&normalize(entry)));
    is_allowed || (!resolved.is_empty() && resolved.iter().all(is_public))
}

fn is_public(address: &IpAddr) -> bool {
    match address.to_canonical() {
        IpAddr::V4(address) => is_public_v4(address),
        IpAddr::V6(address) => is_public_v6(address),
    }
}

fn is_public_v4(address: Ipv4Addr) -> bool {
    !matches!(
        address.octets(),
        [0 | 10 | 127 | 224.., ..]
            | [100, 64..=127, ..]
            | [169, 254, ..]
            | [172, 16..=31, ..]
            | [192, 168, ..]
            | [192, 0, 0, _]
            | [198, 18 | 19, ..]
    )
}

fn is_public_v6(address: Ipv6Addr) -> bool {
    match address.segments() {
        // NAT64 and 6to4 carry an IPv4 address.
        [0x64, 0xff9b, 0, 0, 0, 0, high, low] | [0x2002, high, low, ..] => {
            is_public_v4(Ipv4Addr::from(u32::from(high) << 16 | u32::from(low)))
        }
        // Teredo hides one.
        [0x2001, 0, ..] => false,
        [first, ..] => (0x2000..0x4000).contains(&first),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_public_addresses_may_be_visited() {
        let may = |address: &str| may_visit("site.example", 80, &[address.parse().unwrap()], &[]);
        let private = "0.0.0.0 10.1.2.3 100.64.0.1 127.8.0.1 169.254.1.1 172.31.0.1 192.168.0.1 \
                       224.0.0.1 255.255.255.255 :: ::1 fd00::1 fe80::1 ff02::1 ::ffff:10.0.0.1 \
                       64:ff9b::7f00:1 2002:c0a8:1::";
        for address in private.split(' ') {
            assert!(!may(address), "{address}");
        }
        let public = "203.0.113.1 172.32.0.1 100.128.0.1 2001:db8::1 64:ff9b::cb00:7101";
        for address in public.split(' ') {
            assert!(may(address), "{address}");
        }
        let mixed = [IpAddr::from([203, 0, 113, 1]), IpAddr::from([127, 0, 0, 1])];
        assert!(!may_visit("both.example", 80, &mixed, &[]));
    }

    #[test]
    fn a_private_host_may_be_visited_by_the_name_and_port_that_the_user_gave() {
        let loopback = [IpAddr::from([127, 0, 0, 1])];
        let allowed = ["127.0.0.1:3000", " Dev.Test", "[::1]:80"].map(String::from);
        let may = |host, port| may_visit(host, port, &loopback, &allowed);
        assert!(may("127.0.0.1", 3000));
        assert!(may("dev.test", 1));
        assert!(may("::1", 80));
        assert!(!may("127.0.0.1", 300));
        assert!(!may("localhost", 3000));
    }

    #[test]
    fn only_plain_web_urls_are_taken_and_a_disguised_address_shows_itself() {
        let refused = [
            "file:///etc/hosts",
            "chrome://version",
            "data:text/html,a",
            "view-source:http://a",
            "http://u:p@a",
            "a.example",
        ];
        for url in refused {
            assert!(web_url(url).is_err(), "{url}");
        }
        assert_eq!(
            web_url("HTTP://0x7f.1/").unwrap().host_str(),
            Some("127.0.0.1")
        );
    }
}
