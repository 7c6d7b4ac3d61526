//! The names of files that hold secrets. The fuzzer includes this file by its path.

const SECRET_NAMES: [&str; 13] = [
    ".envrc",
    ".netrc",
    ".npmrc",
    ".pypirc",
    ".pgpass",
    ".git-credentials",
    ".ssh",
    ".aws",
    ".gnupg",
    "credentials",
    "id_rsa",
    "id_ecdsa",
    "id_ed25519",
];

const SECRET_ENDINGS: [&str; 7] = [
    ".env",
    ".pem",
    ".key",
    ".p12",
    ".pfx",
    ".keystore",
    ".tfvars",
];

pub fn is_secret(name: &str) -> bool {
    // As in `git show HEAD:.env`.
    let name = name.rsplit(':').next().unwrap_or(name).to_lowercase();
    let is_sample = [".example", ".sample", ".template", ".dist"]
        .iter()
        .any(|ending| name.ends_with(ending));
    let is_data = ["credentials.", "secrets."].iter().any(|start| {
        ["json", "yml", "yaml", "toml"].contains(&name.strip_prefix(start).unwrap_or(""))
    });
    !is_sample
        && (is_data
            || name.starts_with(".env.")
            || name.starts_with(".env*")
            || SECRET_NAMES.contains(&name.as_str())
            || SECRET_ENDINGS.iter().any(|ending| name.ends_with(ending)))
}
