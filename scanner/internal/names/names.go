// Package names tells when a package's name imitates a well-known one.
package names

import (
	"slices"
	"strings"
	"sync"
)

// The names that are worth imitating. They only ever raise findings: no name
// here excuses anything that a package does.
const (
	npm = `react react-dom react-router react-router-dom react-native express lodash axios chalk commander typescript webpack eslint
		prettier moment
		dotenv mongoose jquery request underscore bluebird debug yargs inquirer nodemon puppeteer playwright cross-env node-fetch
		body-parser jsonwebtoken
		socket.io tailwindcss postcss esbuild rollup vitest mocha angular svelte electron discord.js ethers openai langchain bcrypt
		sequelize graphql
		classnames minimist semver rimraf fs-extra colors cheerio nodemailer redux prisma fastify winston sharp firebase stripe twilio
		aws-sdk babel-cli
		coffee-script markdown-it highlight.js js-yaml left-pad uuid dayjs date-fns mcp-remote firecrawl-mcp tavily-mcp
		chrome-devtools-mcp clawhub openclaw extlock
		handlebars superagent supertest node-sass ioredis mongodb passport browserify styled-components react-redux react-scripts
		framer-motion concurrently lint-staged
		cookie-parser compression validator crypto-js form-data json-schema xmlbuilder pdf-parse pdfjs-dist papaparse exceljs chokidar
		node-cron http-proxy serve-static
		@modelcontextprotocol/sdk @modelcontextprotocol/inspector @modelcontextprotocol/server-filesystem
		@modelcontextprotocol/server-memory
		@modelcontextprotocol/server-github @modelcontextprotocol/server-everything @modelcontextprotocol/server-postgres
		@modelcontextprotocol/server-slack
		@modelcontextprotocol/server-puppeteer @modelcontextprotocol/server-brave-search @modelcontextprotocol/server-sequential-thinking
		@anthropic-ai/sdk @anthropic-ai/claude-code @openai/codex @google/gemini-cli @playwright/mcp @playwright/test @upstash/context7-mcp
		@types/node @types/react @babel/core @angular/core @solana/web3.js @octokit/rest @supabase/supabase-js @notionhq/client`
	pypi = `requests numpy pandas scipy matplotlib urllib3 boto3 botocore setuptools cryptography pyyaml python-dateutil python-dotenv
		pillow django flask
		fastapi pydantic sqlalchemy pytest beautifulsoup4 selenium scikit-learn tensorflow torch torchvision transformers openai
		anthropic langchain colorama
		certifi aiohttp httpx jinja2 click openpyxl psycopg2 pymongo paramiko opencv-python seaborn uvicorn playwright pdfplumber
		python-docx python-pptx
		reportlab tiktoken huggingface-hub jellyfish virtualenv simplejson markdown pygments tabulate streamlit websockets pyinstaller
		pycryptodome discord.py
		fastmcp mcp-server-fetch mcp-server-git mcp-server-time mcp-server-sqlite
		python-telegram-bot sentence-transformers llama-index langchain-core langgraph chromadb pytesseract pymupdf xlsxwriter networkx
		statsmodels xgboost lightgbm
		gunicorn requests-oauthlib typing-extensions charset-normalizer jsonschema protobuf packaging pyperclip feedparser termcolor
		kubernetes elasticsearch`
	// Real packages that happen to lie one slip from a name above.
	neighbours = `preact ttypescript tslint color request requests scapy ether mysql2 bcryptjs psycopg psycopg3 boto urllib markdown2
		markdownz openapi pyaml torchx
		pydantic2 websocket expresso pandoc flake black sharpy redis swift motion http httpx2 cupy sympy numba jinja clique ipytest
		pytests vuetest jsonwebtokens
		@types/preact tensorflowjs fastai fastapi2 langchainjs svelte5 webpack5 mcp-server-github dotenvx stripes transformer openvino
		validators compressing formdata json-schemas pdf-parser pdfparse mongod protobufs nodecron https-proxy termcolors pymupdfb
		aws-cdk preact-router preact-redux rsbuild tsbuild react-dnd fastly stripe-js vitess protobufjs graphiql`
)

// A target is a name that is worth imitating.
type target struct {
	name, skeleton string
	scope          string // empty if it has none
}

type lists struct {
	byRegistry map[string][]target
	genuine    map[string]bool
}

var known = sync.OnceValue(func() lists {
	l := lists{map[string][]target{}, map[string]bool{}}
	for registry, list := range map[string]string{"npm": npm, "pypi": pypi} {
		for name := range strings.FieldsSeq(list) {
			l.byRegistry[registry] = append(l.byRegistry[registry], target{name, skeleton(name), scopeOf(name)})
		}
	}
	l.byRegistry[""] = slices.Concat(l.byRegistry["npm"], l.byRegistry["pypi"])
	for name := range strings.FieldsSeq(npm + " " + pypi + " " + neighbours) {
		l.genuine[name] = true
	}
	return l
})

func scopeOf(name string) string { return name[:max(0, strings.IndexByte(name, '/'))] }

// Imitates returns the well-known name that name could be taken for, in one
// registry ("npm" or "pypi") or, with "", in any. It is sure unless the two are
// so short that they may be alike by chance.
func Imitates(registry, name string) (original string, sure bool) {
	name = strings.ToLower(name)
	if registry == "pypi" {
		name = strings.ReplaceAll(name, "_", "-")
	}
	l := known()
	if len(name) < 4 || len(name) > 100 || l.genuine[name] {
		return "", false
	}
	look, scope, targets := skeleton(name), scopeOf(name), l.byRegistry[registry]
	for i := range targets {
		want := &targets[i]
		switch longer := len(look) - len(want.name); {
		case longer < -6 || longer > 2:
		case scope != "" && scope == want.scope: // only its owner can publish in a scope
		case look == want.skeleton:
			return want.name, true
		case len(want.scope) > 11 && scope == "" && look == strings.Replace(strings.TrimPrefix(want.skeleton, "@"), "/", "", 1):
			return want.name, true // the scope, written as a prefix that anyone may take
		case len(want.name) >= 5:
			// One slip from a short word is most often another word: clock, flash, touch.
			if slip := oneSlip(name, want.name); slip == typing || slip == other && len(want.name) > 5 {
				return want.name, slip == typing || len(want.name) >= 7
			}
		}
	}
	if scope == "" {
		return "", false
	}
	for _, want := range targets {
		if len(want.scope) > 9 && scope != want.scope && (oneSlip(scope, want.scope) != none || skeleton(scope) == skeleton(want.scope)) {
			return want.scope, true
		}
	}
	return "", false
}

// skeleton writes alike the characters that look alike, and drops separators.
func skeleton(name string) string {
	return strings.ReplaceAll(strings.ReplaceAll(strings.Map(func(r rune) rune {
		switch r = Latin(r); r {
		case '-', '_', '.':
			return -1
		case '0':
			return 'o'
		case '1', 'i':
			return 'l'
		}
		return r
	}, name), "rn", "m"), "vv", "w")
}

// Latin returns the Latin letter that a Cyrillic, Greek or full-width letter
// looks like, or else r.
func Latin(r rune) rune {
	if r < 0x391 {
		return r
	}
	if r >= 0xFF01 && r <= 0xFF5E {
		return r - 0xFF01 + '!'
	}
	if r > 0x52F { // past Greek and Cyrillic
		return r
	}
	const from, to = "аеорсухіѕјԁһӏԛԝАВЕКМНОРСТХІοανιρυΑΒΕΗΙΚΜΝΟΡΤΧ", "aeopcyxisjdhlqwABEKMHOPCTXIoavipuABEHIKMNOPTX"
	if i := strings.IndexRune(from, r); i >= 0 {
		return rune(to[i/2]) // each takes two bytes
	}
	return r
}

type slip uint8

const (
	none   slip = iota
	typing      // two letters swapped, or one doubled
	other       // one letter added, dropped or changed
)

func oneSlip(a, b string) slip {
	if len(a) < len(b) {
		a, b = b, a
	}
	if len(a)-len(b) > 1 || a == b {
		return none
	}
	i := 0
	for i < len(b) && a[i] == b[i] {
		i++
	}
	switch {
	case a[i] >= '0' && a[i] <= '9' && i == len(a)-1: // a later major version
		return none
	case len(a) > len(b) && a[i+1:] == b[i:]:
		if i > 0 && a[i] == a[i-1] {
			return typing
		}
		return other
	case len(a) > len(b):
		return none
	case a[i+1:] == b[i+1:]:
		if dash := strings.LastIndexByte(a, '-'); dash >= 0 && i > dash && len(a)-dash <= 4 { // another abbreviation
			return none
		}
		return other
	case a[i] == b[i+1] && a[i+1] == b[i] && a[i+2:] == b[i+2:]:
		return typing
	}
	return none
}
