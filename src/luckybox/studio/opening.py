from luckybox.studio.workspace import existing_rules as existing_rules
