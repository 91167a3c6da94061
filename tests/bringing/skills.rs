use super::*;

#[test]
fn a_skills_files_are_read_and_run_by_its_circle_and_changed_by_nobody() {
    let club = Club::start("", "circle.insiders = { tools = ['read', 'skill', 'bash'], commands = ['*'] }");
    club.put(
        "tides/SKILL.md",
        format!("---\nname: Tide Tables\ndescription: {}\n---\nRun {{baseDir}}/high.sh", "Tides. ".repeat(200)),
    );
    club.put("tides/high.sh", "#!/bin/sh\necho high-$((6 * 7))\n");
    club.run(&["skill", "install", &club.file("tides").display().to_string(), "--circle", "board"]);
    let script = club.home("skills/tide-tables/high.sh").display().to_string();
    // The guard cannot see this path, so only the sandbox stands in the way.
    let disguised = format!("p={script:?}; sh \"$(echo $p)\"").replace("/home/", "/ho\"\"me/");

    assert!(result_of(&club, BOARD, call("skill", json!({"name": "tide-tables"}))).contains(&format!("Run {script}")));
    assert!(result_of(&club, BOARD, read(&script)).contains("echo high"));
    for command in [&script, &disguised] {
        assert!(result_of(&club, OWNER, bash(command)).contains("high-42"));
        assert!(!result_of(&club, INSIDER, bash(command)).contains("high-42"));
    }
    assert!(result_of(&club, INSIDER, read(&script)).starts_with("Refused"));
    club.ask(OWNER, &[write(&script, "changed"), bash(&disguised.replace("; sh ", "; echo changed > "))]);
    assert!(std::fs::read_to_string(&script).unwrap().contains("echo high"));
}
