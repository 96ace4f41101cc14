package prose

import "github.com/extlock/extlock/scanner/internal/clause"

// Table returns the clauses.
func Table() *clause.Table { return loaded().table }
