//! The binary keeps the system's protections, as it is a network server with C parsers inside.

#[test]
#[cfg(target_os = "linux")]
fn it_is_position_independent_so_its_code_is_placed_at_random() {
    use std::io::Read;

    const ET_DYN: u16 = 3;
    let mut header = [0; 18];
    std::fs::File::open(env!("CARGO_BIN_EXE_substrate")).unwrap().read_exact(&mut header).unwrap();
    assert_eq!(&header[..4], b"\x7fELF");
    assert_eq!(u16::from_ne_bytes([header[16], header[17]]), ET_DYN);
    // Cargo sets this only for a package with a build script.
    assert_eq!(option_env!("OUT_DIR"), None, "a script could link a release in another way");
}
