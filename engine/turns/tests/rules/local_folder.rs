//! The folder of what belongs to one machine.

use std::fs;
use std::os::unix::fs::symlink;

use crate::room;

#[test]
fn no_link_that_a_clone_brings_leads_out_of_the_local_folder() {
    for (link, target) in [
        ("local", ""),
        ("local/drafts", "drafts"),
        ("local/drafts/r", "drafts/r"),
        ("local/drafts/r/a", "drafts/r/a"),
    ] {
        let room = room();
        let own = room.space.project().join("own");
        fs::create_dir_all(own.join("drafts/r")).unwrap();
        fs::write(own.join("drafts/r/a"), "Mine").unwrap();
        symlink("a", own.join("drafts/r/my-link")).unwrap();
        let link = room.space.path().join(link);
        fs::create_dir_all(link.parent().unwrap()).unwrap();
        symlink(own.join(target), &link).unwrap();

        assert!(!room.space.local("drafts").join("r/a").exists(), "{}", link.display());
        assert_eq!(fs::read_to_string(own.join("drafts/r/my-link")).unwrap(), "Mine");
    }
}
