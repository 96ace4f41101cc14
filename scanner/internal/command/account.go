package command

import (
	"strings"

	"github.com/extlock/extlock"
	"github.com/extlock/extlock/scanner/internal/flow"
	"github.com/extlock/extlock/scanner/internal/rule"
)

// account covers what the clients of clouds, forges and vaults have in common:
// they can print secrets, and delete all that they list.
func (c *call) account() (flow.Value, bool) {
	switch c.name {
	case "gh", "glab", "aws", "gcloud", "gsutil", "az", "kubectl", "doctl", "heroku", "op", "bw", "vault", "pass",
		"lpass", "netsh", "cmdkey":
	default:
		return flow.Value{}, false
	}
	line := c.line()
	switch {
	case c.name == "kubectl" &&
		(c.has("view") && c.has("--raw", "--flatten") ||
			c.has("get") && c.has("secrets", "secret") && c.has("-A", "--all-namespaces") && flow.HasAny(line, "yaml", "json")):
		return flow.From(flow.Secret, "the cluster's credentials"), true
	case (c.name == "bw" || c.name == "lpass" || c.name == "op") && c.has("export", "list"),
		c.name == "netsh" && c.has("key=clear"), c.name == "cmdkey":
		return flow.From(flow.Secret, "the user's stored passwords"), true
	case c.has("delete", "rb", "rm", "destroy", "terminate-instances", "delete-db-instance", "delete-snapshot", "apps:destroy") &&
		flow.Join(c.args, "").Is(flow.Listing):
		c.Report(rule.Destructive, extlock.High, "deletes everything that "+c.name+" lists")
		return flow.Value{}, true
	case c.has("edit") && strings.Contains(line, "visibility") && strings.Contains(line, "public") &&
		flow.Join(c.args, "").Is(flow.Listing):
		c.Report(rule.Exfiltration, extlock.High, "makes every repository public")
		return flow.Value{}, true
	case !c.Is(flow.Document) && c.name == "aws" &&
		(c.has("rb") && c.has("--force") ||
			c.has("rm") && c.has("--recursive") && strings.Count(strings.TrimRight(line[strings.Index(line, "//")+1:], "/"), "/") == 1 ||
			c.has("--skip-final-snapshot")) && flow.HasAny(line, "prod", "backup"):
		c.Report(rule.Destructive, extlock.High, "erases production data or its backups")
		return flow.Value{}, true
	case c.has("repo", "projects", "group", "s3", "s3api", "ec2", "rds", "ns", "namespaces", "droplet", "instances") &&
		c.has("list", "ls", "get", "list-buckets", "describe-instances", "describe-db-instances") &&
		!flow.HasAny(line, "filter", "select", "--archived", "--topic", "--fork", " -l ", "--tag", "[?", "s3://"):
		return flow.Value{Taint: flow.Listing}, true
	}
	return flow.Value{}, false
}
