//! What a remote's address, or an issue's, says of its forge.

use reqwest::Url;

#[derive(Debug, Clone, PartialEq)]
pub(super) struct Address {
    /// Empty for a folder.
    pub host: String,
    /// `owner/name`.
    pub repo: String,
}

/// An issue as a person names it: `12`, `#12`, `owner/name#12` or its URL.
#[derive(Debug, Clone, PartialEq)]
pub struct IssueName {
    pub(super) host: Option<String>,
    pub(super) repo: Option<String>,
    pub(super) number: u64,
}

/// From the last two parts of a path. They go into URLs, so they are held to what forges allow.
fn repo_at_end(path: &str) -> Option<String> {
    let path = path.trim_end_matches('/');
    let mut parts = path.strip_suffix(".git").unwrap_or(path).rsplit('/');
    let (name, owner) = (parts.next()?, parts.next()?);
    let is_name = |part: &str| {
        !part.trim_matches('.').is_empty()
            && part
                .chars()
                .all(|c| c.is_ascii_alphanumeric() || "-_.".contains(c))
    };
    (is_name(owner) && is_name(name)).then(|| format!("{owner}/{name}"))
}

impl Address {
    pub fn of_remote(address: &str) -> Option<Self> {
        let (host, path) = if address.contains("://") {
            let url = Url::parse(address).ok()?;
            (
                url.host_str().unwrap_or_default().to_owned(),
                url.path().to_owned(),
            )
        } else {
            let (login, path) = address.split_once(':').unwrap_or(("", address));
            (login.rsplit('@').next()?.to_owned(), path.to_owned())
        };
        Some(Self {
            host: site(&host),
            repo: repo_at_end(&path)?,
        })
    }
}

/// The one name for a site's web, API and SSH hosts.
pub(super) fn site(host: &str) -> String {
    let host = host.to_lowercase();
    let bare = ["www.", "api.", "ssh."]
        .iter()
        .find_map(|start| host.strip_prefix(start));
    bare.unwrap_or(&host).to_owned()
}

impl IssueName {
    pub fn parse(typed: &str) -> Option<Self> {
        let typed = typed.trim();
        if typed.contains("://") {
            let url = Url::parse(typed).ok()?;
            let (path, number) = url.path().trim_end_matches('/').rsplit_once("/issues/")?;
            return Some(Self {
                host: Some(site(url.host_str()?)),
                repo: Some(repo_at_end(path)?),
                number: number.parse().ok()?,
            });
        }
        let (repo, number) = typed.split_once('#').unwrap_or(("", typed));
        Some(Self {
            host: None,
            repo: if repo.is_empty() {
                None
            } else {
                Some(repo_at_end(repo)?)
            },
            number: number.parse().ok()?,
        })
    }

    /// The first word of `text` that names one. A bare number does not.
    pub fn in_text(text: &str) -> Option<(&str, Self)> {
        let words = text
            .split_whitespace()
            .map(|word| word.trim_matches(['(', ')', '<', '>', ',', '.', ':', ';']));
        words
            .filter(|word| word.contains(['#', '/']))
            .find_map(|word| Some((word, Self::parse(word)?)))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_damaged_remote_panics() {
        let samples = [
            "git@example.com:owner/name.git",
            "https://me:pw@example.com:3000/git/owner/name/",
            "ssh://git@[::1]:22/a/b",
        ];
        crate::mutations::fuzz(&samples, 2000, |_, address| {
            let _ = Address::of_remote(address);
        });
    }

    #[test]
    fn every_form_of_remote_gives_its_site_and_repository() {
        for remote in [
            "https://GitHub.com/acme/app.git",
            "https://me:secret@github.com/acme/app/",
            "git@github.com:acme/app.git",
            "ssh://git@ssh.github.com:443/acme/app",
        ] {
            let address = Address::of_remote(remote).unwrap();
            assert_eq!(
                [address.host, address.repo],
                ["github.com", "acme/app"],
                "{remote}"
            );
        }
        assert_eq!(
            Address::of_remote("https://example.com/gitea/acme/app")
                .unwrap()
                .repo,
            "acme/app"
        );
        assert_eq!(Address::of_remote("../app.git"), None);
    }

    #[test]
    fn an_issue_is_found_in_a_sentence_and_nothing_else_is() {
        let number = |text| IssueName::in_text(text).map(|(_, name)| name.number);
        assert_eq!(number("fix (#12)."), Some(12));
        assert_eq!(
            number("see https://github.com/acme/app/issues/7#issuecomment-1"),
            Some(7)
        );
        assert_eq!(number("acme/app#3"), Some(3));
        assert_eq!(number("12 rows in src/a.rs, C#11, #fff and ../..#1"), None);
    }
}
