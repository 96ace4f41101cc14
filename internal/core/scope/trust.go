package scope

// HasFiles reports whether the scope has an extlock.toml or a lock.
func (s *Scope) HasFiles() bool { return s.Layer.Exists || s.LockText != nil }

// TrustedOnceWritten reports whether the scope is trusted, or will be when extlock has made its first file.
func (s *Scope) TrustedOnceWritten() bool { return s.Trusted || !s.HasFiles() }
