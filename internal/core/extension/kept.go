package extension

// Restorable reports whether the cache has a copy of its locked files, and extlock can put that in its place.
func (r Ref) Restorable() bool {
	if r.Entry == nil || r.IsDefined() || !r.Installable() && !r.Holdable() {
		return false
	}
	return r.Scope.Store.HasBundle(r.Entry.Fingerprint())
}
