package host

// sharedID is not a program, but the folders that many hosts agree on.
const sharedID = "agents"

func agents() host {
	return host{
		id: sharedID, marks: []string{".agents/skills"},
		project: func(b *builder, p keyedPath) {
			b.skills(p.join(".agents/skills"), 1, 0, target|nested|byFolder|dotted)
			b.instructions(p, nested|imports, "AGENTS.md")
		},
		user: func(b *builder) {
			skills := b.sharedSkills()
			b.detect(skills)
			b.skills(skills, 1, 0, target|byFolder|dotted)
		},
	}
}

func (v *view) sharedSkills() keyedPath { return v.home().join(".agents/skills") }
