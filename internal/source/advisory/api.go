package advisory

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/extlock/extlock"
	"github.com/extlock/extlock/internal/syntax/text"
	"github.com/extlock/extlock/internal/tree"
)

const (
	batchSize = 1000 // the most that OSV takes
	maxPages  = 100
	parallel  = 8
)

type query struct {
	Package   project `json:"package"`
	Version   string  `json:"version"`
	PageToken string  `json:"page_token,omitempty"`

	of    Package
	pages int
}

// searchAPI asks which records apply, and then for each of them once. A record
// that cannot be fetched is still reported, by its id.
func searchAPI(ctx context.Context, opts Options, packages []Package) (map[Package][]*record, error) {
	ids, listErr := listIDs(ctx, opts, packages)
	hits, records := map[Package][]*record{}, map[string]*record{}
	var group errgroup.Group // one failure must not stop the others, any of which may report malware
	group.SetLimit(parallel)
	for p, list := range ids {
		for _, id := range list {
			r := records[id]
			if r == nil {
				r = &record{ID: id}
				records[id] = r
				group.Go(func() error { return fetchRecord(ctx, opts, r) })
			}
			hits[p] = append(hits[p], r)
		}
	}
	if err := cmp.Or(listErr, group.Wait()); err != nil {
		return hits, fmt.Errorf("OSV: %w", err)
	}
	return hits, nil
}

func fetchRecord(ctx context.Context, opts Options, r *record) error {
	var got record
	if err := call(ctx, opts, http.MethodGet, "/v1/vulns/"+url.PathEscape(r.ID), nil, &got); err != nil {
		return err
	}
	if got.ID != r.ID {
		return fmt.Errorf("asked for the record %q, and got %q", r.ID, got.ID)
	}
	*r = got
	return nil
}

func listIDs(ctx context.Context, opts Options, packages []Package) (map[Package][]string, error) {
	var queue []query
	for _, p := range packages {
		queue = append(queue, query{Package: p.project(), Version: p.Version, of: p})
	}
	ids := map[Package][]string{}
	for len(queue) > 0 {
		batch := queue[:min(len(queue), batchSize)]
		queue = queue[len(batch):]
		body, err := json.Marshal(map[string][]query{"queries": batch})
		if err != nil {
			return ids, err
		}
		var reply struct {
			Results []struct {
				Vulns []struct{ ID string }
				Next  string `json:"next_page_token"`
			}
		}
		if err := call(ctx, opts, http.MethodPost, "/v1/querybatch", body, &reply); err != nil {
			return ids, err
		}
		if len(reply.Results) != len(batch) {
			return ids, fmt.Errorf("%d results for %d queries", len(reply.Results), len(batch))
		}
		for i, result := range reply.Results {
			q := batch[i]
			for _, v := range result.Vulns {
				if v.ID == "" {
					return ids, errors.New("a result has no id")
				}
				ids[q.of] = append(ids[q.of], v.ID)
			}
			q.PageToken, q.pages = result.Next, q.pages+1
			if q.PageToken == "" {
				continue
			}
			if q.pages == maxPages {
				return ids, fmt.Errorf("more than %d pages for %s", maxPages, q.of)
			}
			queue = append(queue, q)
		}
	}
	return ids, nil
}

func call(ctx context.Context, opts Options, method, path string, body []byte, reply any) error {
	return opts.Silence.limit(ctx, opts.Wait, func(ctx context.Context) error { return exchange(ctx, opts, method, path, body, reply) })
}

func exchange(ctx context.Context, opts Options, method, path string, body []byte, reply any) error {
	req, err := http.NewRequestWithContext(ctx, method, strings.TrimRight(cmp.Or(opts.URL, DefaultURL), "/")+path, bytes.NewReader(body))
	if err != nil {
		return err
	}
	if body != nil {
		req.Header.Set("Content-Type", "application/json")
	}
	resp, err := cmp.Or(opts.Client, http.DefaultClient).Do(req)
	if err != nil {
		return err
	}
	defer resp.Body.Close()
	where := req.URL.Redacted()
	if resp.StatusCode != http.StatusOK {
		return fmt.Errorf("%s answered %d %s", where, resp.StatusCode, http.StatusText(resp.StatusCode))
	}
	data, err := io.ReadAll(io.LimitReader(resp.Body, opts.Limits.ReplyBytes+1))
	if err != nil {
		return fmt.Errorf("%s: %w", where, err)
	}
	if int64(len(data)) > opts.Limits.ReplyBytes {
		return tooLarge(where, opts.Limits)
	}
	if err := json.Unmarshal(text.Decode(data), reply); err != nil {
		return fmt.Errorf("%s did not answer in OSV's JSON: %w", where, err)
	}
	return nil
}

func tooLarge(where string, limits extlock.Limits) error {
	return &extlock.Refusal{Rule: extlock.RuleLimit, Path: where,
		Reason: fmt.Sprintf("is larger than the limit of %s (limits.reply_bytes)", tree.Size(limits.ReplyBytes))}
}
