package config

// Check fails for a pattern that a table may not have.
func (ps Patterns) Check() error { return Declaration{Name: "any", Mutable: ps}.validate() }
