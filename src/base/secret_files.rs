//! The names of files that hold secrets. The fuzzer includes this file by its path.

const SECRET_NAMES: [&str; 24] = [
    ".secrets",
    ".vault_pass",
    ".vault-pass",
    ".vault-token",
    ".htpasswd",
    ".my.cnf",
    ".s3cfg",
    "env.local",
    "kubeconfig",
    "local.settings.json",
    ".dev.vars",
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

const SECRET_ENDINGS: [&str; 12] = [
    ".env",
    ".pem",
    ".key",
    ".p12",
    ".pfx",
    ".keystore",
    ".tfvars",
    ".tfstate",
    ".jks",
    ".ppk",
    ".kdbx",
    ".agekey",
];

/// What editors, file managers and people put after the name of a copy.
const COPY_ENDINGS: [&str; 10] = [
    "~", "#", ".bak", ".backup", ".old", ".orig", ".save", ".swp", ".tmp", " copy",
];

fn without_copy_marks(mut name: &str) -> &str {
    while let Some(shorter) = COPY_ENDINGS.iter().find_map(|it| name.strip_suffix(it)) {
        name = shorter;
    }
    name.trim_start_matches('#')
}

/// As helm-secrets, editors and people name what SOPS has decrypted.
fn is_decrypted_copy(name: &str) -> bool {
    let marks = [".dec", ".decrypted", ".plain"];
    let is_marked_secret = |mark: &&str| {
        let inner = name.replacen(&format!("{mark}."), ".", 1);
        let plain = name.strip_suffix(mark).unwrap_or(&inner);
        plain != name && is_secret(plain)
    };
    name.starts_with(".decrypted~")
        || name.ends_with(".yaml.dec")
        || marks.iter().any(is_marked_secret)
}

pub fn is_secret(name: &str) -> bool {
    // As in `git show HEAD:.env`.
    let name = name.rsplit(':').next().unwrap_or(name).to_lowercase();
    let name = without_copy_marks(&name);
    let is_sample = name
        .rsplit_once(['.', '-', '_'])
        .is_some_and(|(_, last)| ["example", "sample", "template", "dist"].contains(&last));
    let is_variant = name
        .strip_prefix(".env")
        .is_some_and(|rest| rest.starts_with(['.', '-', '_', ' ', '*']));
    let is_data = ["credentials.", "secrets."].iter().any(|start| {
        ["json", "yml", "yaml", "toml"].contains(&name.strip_prefix(start).unwrap_or(""))
    });
    // As Google names the file that it gives for download.
    let is_client = name.starts_with("client_secret") && name.ends_with(".json");
    !is_sample
        && (is_data
            || is_client
            || is_variant
            || is_decrypted_copy(name)
            || SECRET_NAMES.contains(&name)
            || SECRET_ENDINGS.iter().any(|ending| name.ends_with(ending)))
}
