//! The binary's copy of `substrate.api`, for an interpreter that has none of this version.

use serde_json::Value;

macro_rules! sources {
    ($($name:literal)*) => {
        [$((
            concat!("substrate/", $name, ".py"),
            include_str!(concat!("../../../clients/python/substrate/", $name, ".py")),
        )),*]
    };
}

/// Each file's text by its path.
pub(super) fn all() -> Value {
    Value::from_iter(sources!(
        "__init__" "_frozen" "_runtime" "_values"
        "api/__init__" "api/_binary" "api/_channel" "api/_event" "api/_function" "api/_instance"
        "api/_job" "api/_main" "api/_producer" "api/_record" "api/_run" "api/_seat" "api/_topology"
        "api/_types" "api/_worker"
        "kernel/__init__" "kernel/core/__init__" "kernel/core/_tools" "kernel/core/content"
        "kernel/core/identity" "kernel/core/usage"
        "kernel/messaging/__init__" "kernel/messaging/message"
    ))
}
