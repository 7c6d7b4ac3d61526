//! Where the headless browser may go.

use reqwest::Url;
use std::net::{IpAddr, Ipv4Addr};

pub fn web_url(typed: &str) -> Result<Url, String> {
    let url = Url::parse(typed.trim()).map_err(|error| {
        format!("That is no URL ({error}). Give one that begins with https://.")
    })?;
    match url.scheme() {
        "http" | "https" if url.username().is_empty() && url.password().is_none() => Ok(url),
        "http" | "https" => Err("A URL with a user or a password is refused.".into()),
        other => Err(format!("Only http and https are opened, and not {other}.")),
    }
}

fn is_public(address: IpAddr) -> bool {
    let inner = |high: u16, low: u16| {
        is_public(Ipv4Addr::from(u32::from(high) << 16 | u32::from(low)).into())
    };
    match address.to_canonical() {
        IpAddr::V4(own) => !matches!(
            own.octets(),
            [0 | 10 | 127 | 224.., ..]
                | [100, 64..=127, ..]
                | [169, 254, ..]
                | [172, 16..=31, ..]
                | [192, 168, ..]
                | [192, 0, 0, _]
                | [198, 18 | 19, ..]
        ),
        IpAddr::V6(own) => match own.segments() {
            // NAT64 and 6to4 carry an IPv4 address, and Teredo hides one.
            [0x64, 0xff9b, 0, 0, 0, 0, high, low] | [0x2002, high, low, ..] => inner(high, low),
            [0x2001, 0, ..] => false,
            [first, ..] => (0x2000..0x4000).contains(&first),
        },
    }
}

/// `resolved` is every address of `host`. An entry of `allowed` is `HOST:PORT`, or `HOST` for all its ports.
pub fn may_visit(host: &str, port: u16, resolved: &[IpAddr], allowed: &[String]) -> bool {
    let plain = |name: &str| name.trim().replace(['[', ']'], "").to_lowercase();
    let names = [plain(host), plain(&format!("{host}:{port}"))];
    allowed.iter().any(|entry| names.contains(&plain(entry)))
        || (!resolved.is_empty() && resolved.iter().copied().all(is_public))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_public_addresses_and_named_hosts_may_be_visited() {
        let may = |address: &str| may_visit("site.example", 80, &[address.parse().unwrap()], &[]);
        let private = "0.0.0.0 10.1.2.3 100.64.0.1 127.8.0.1 169.254.1.1 172.31.0.1 192.168.0.1 224.0.0.1 255.255.255.255 \
                       :: ::1 fd00::1 fe80::1 ff02::1 ::ffff:10.0.0.1 64:ff9b::7f00:1 2002:c0a8:1::";
        assert_eq!(
            private
                .split(' ')
                .filter(|address| may(address))
                .collect::<Vec<_>>(),
            [""; 0]
        );
        assert_eq!(
            [
                "203.0.113.1",
                "172.32.0.1",
                "100.128.0.1",
                "2001:db8::1",
                "64:ff9b::cb00:7101"
            ]
            .map(may),
            [true; 5]
        );

        let (home, allowed) = (
            [IpAddr::from([127, 0, 0, 1])],
            [
                "127.0.0.1:3000".into(),
                " Dev.Test".into(),
                "[::1]:80".into(),
            ],
        );
        let cases = [
            ("127.0.0.1", 3000),
            ("dev.test", 1),
            ("::1", 80),
            ("127.0.0.1", 300),
            ("localhost", 3000),
        ];
        assert_eq!(
            cases.map(|(host, port)| may_visit(host, port, &home, &allowed)),
            [true, true, true, false, false]
        );
        assert!(!may_visit(
            "both.example",
            80,
            &[[203, 0, 113, 1].into(), home[0]],
            &[]
        ));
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
        assert_eq!(refused.map(|url| web_url(url).is_err()), [true; 6]);
        assert_eq!(
            web_url("HTTP://0x7f.1/").unwrap().host_str(),
            Some("127.0.0.1")
        );
    }
}
