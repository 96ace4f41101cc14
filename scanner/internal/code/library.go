package code

import (
	"strings"
	"sync"

	"github.com/extlock/extlock/scanner/internal/flow"
)

// An action is what a library call does. Calls are known by their last name in
// lower case, without underscores; where that is a common word, the action
// also looks at the library and at the arguments.
type action uint8

const (
	passes action = iota // the default: the result is made from the inputs
	cleans
	keeps
	requires
	reflects
	getsVariable
	setsVariable
	listsEnvironment
	gets
	givesHome
	givesMachine
	givesClipboard
	givesTemporary
	joins
	formats
	replaces
	splits
	reverses
	tests
	adds
	serialises
	parses
	decodes
	decodesHex
	decodesBy
	inflates
	decrypts
	packs
	fromCodes
	digests
	defines
	prints
	evaluates
	unpickles
	runs
	opens
	reads
	writes
	copies
	deletes
	lists
	archives
	extracts
	requests
	connects
	sends
	resolves
	saves
	pipes
	duplicates
)

type call struct {
	name string
	act  action
}

// slots leaves the table of calls mostly empty, so that a search ends at once.
const slots = 2048

var actions = sync.OnceValue(func() *[slots]call {
	table := new([slots]call)
	for a, names := range map[action]string{
		cleans: `len bool int float isinstance exists existssync isfile isdir stat statsync lstat getsize keys count size length
			hasattr has access accesssync
			boolean number parseint type any all sum basename indexof isarray fileexists exist isabsolute`,
		keeps: `str string path purepath expanduser expandvars expandpath abspath realpath normpath normalize absolute fspath asposix
			strip trim rstrip lstrip chomp
			tostring tos encode lower tolowercase uri url quote list tuple sorted set text promisify unwrap expect bytes bytearray
			newreader newbuffer newbufferstring
			bytesio stringio dedent frombytes fileurltopath freeze closing getbytes enumerate`,
		requires:         "require import importmodule requirerelative",
		reflects:         "getattr",
		getsVariable:     "getenv lookupenv var getenvironmentvariable",
		setsVariable:     "putenv setenv",
		listsEnvironment: "environ vars getenvironmentvariables",
		gets:             "get setdefault pop",
		givesHome:        "home homedir userhomedir",
		givesMachine:     "gethostname hostname getuser getlogin userinfo uname networkinterfaces getfqdn node",
		givesClipboard:   "paste grab screenshot getpassword getcredential",
		givesTemporary:   "mkdtemp mkstemp mktemp namedtemporaryfile temporarydirectory gettempdir tmpdir tempdir mkdtempsync createtemp",
		joins:            "join joinpath withname resolve concat",
		formats:          "format sprintf",
		replaces:         "replace replaceall gsub",
		splits:           "split partition match search group",
		reverses:         "reverse reversed strrev",
		tests:            "startswith endswith includes test hasprefix hassuffix fnmatch",
		adds: `append push extend update add insert unshift attach setcontent setpayload addattachment assign setformdata
			addfield writestring`,
		serialises: "dumps stringify tojson jsonencode marshal dump safedump generate",
		parses:     "load loads parse safeload unmarshal jsondecode",
		decodes: `b64decode urlsafeb64decode standardb64decode decodebytes b32decode b85decode a85decode atob decode64
			strictdecode64 decodebase64 base64decode decodestring frombase64string a2bbase64`,
		decodesHex: "fromhex unhexlify b16decode hex2bin a2bhex",
		decodesBy:  "from decode unpack unpack1 pack strrot13 unquote unescape decodeuricomponent",
		inflates:   "decompress inflatesync gunzipsync inflaterawsync unzipsync brotlidecompresssync gzinflate gzuncompress inflate",
		decrypts:   "decrypt createdecipheriv createdecipher",
		packs: `b64encode urlsafeb64encode b32encode btoa hexlify hex encode64 strictencode64 encodebase64 base64encode
			encodetostring compress gzipsync`,
		fromCodes: "fromcharcode fromcodepoint chr",
		digests:   "sha256 sha512 sha1 md5 createhash createhmac sum256 hexdigest digest",
		defines:   "tool registertool addtool inputschema describe fetch",
		prints:    "print puts println printf echo log say",
		evaluates: `eval function constructor worker compile runinthiscontext runinnewcontext runincontext script instanceeval
			loadstring execfile runpath`,
		unpickles: "unserialize",
		runs: `exec system popen run call checkcall checkoutput getoutput getstatusoutput execsync execfilesync spawn spawnsync fork
			execa execasync shellexec passthru procopen
			command commandcontext execv execvp execl execlp execve spawnl createsubprocessshell createsubprocessexec startfile popen3
			capture2 execute`,
		opens: "open opensync fopen openfile create createwritestream zipfile fdopen",
		reads: `read readtext readbytes readfile readfilesync createreadstream filegetcontents readtostring readalltext
			readallbytes readlines binread readtextfile dotenvvalues readall`,
		writes: `write writetext writebytes writefile writefilesync appendfile appendfilesync fileputcontents writelines
			writestr writealltext appendalltext fwrite writetextfile end writesync`,
		copies: "copy copy2 copyfile copyfilesync copytree cp cpsync move rename renamesync symlink symlinksync copyfileobj",
		deletes: `rmtree rm rmsync rmrf rmr rmdirsync remove removesync removeall removedirall unlink unlinksync rimraf
			truncate truncatesync removetree emptydirsync`,
		lists:    "glob iglob rglob globsync listdir iterdir scandir readdir readdirsync walk",
		archives: "makearchive",
		extracts: "extractall extract setpassword",
		requests: `post put patch request urlopen newrequest newrequestwithcontext postform got axios ky sendbeacon head stream
			curlinit postasync getstringasync getresponse`,
		connects: `connect connectex createconnection dial dialtimeout fsockopen httpconnection httpsconnection smtp smtpssl
			ftp websocket accept createserver startserver tcpserver websocketserver listen tcpsocket inetaton new start`,
		sends:      "send sendfile sendall sendto sendmail sendmessage storbinary sendemail emit curlsetopt",
		resolves:   "gethostbyname getaddrinfo lookup resolve4 resolvetxt lookuphost",
		saves:      "urlretrieve",
		pipes:      "pipe pipeline communicate",
		duplicates: "dup2 reopen",
	} {
		for n := range strings.FieldsSeq(names) {
			at := hashName(n)
			for table[at].name != "" {
				at = (at + 1) % slots
			}
			table[at] = call{n, a}
		}
	}
	return table
})

// lookup returns a name's action, and the name as the table spells it.
func lookup(member string) (action, string) {
	table := actions()
	for at := hashName(member); table[at].name != ""; at = (at + 1) % slots {
		if c := &table[at]; c.name == member || spelledAs(member, c.name) {
			return c.act, c.name
		}
	}
	return passes, ""
}

func hashName(name string) (h uint32) {
	for i := range len(name) {
		if name[i] != '_' {
			h = h*31 + uint32(name[i]|0x20)
		}
	}
	return h * 0x9E3779B1 >> 16 % slots
}

func spelledAs(member, name string) bool {
	for i := range len(member) {
		if c := member[i]; c != '_' {
			if name == "" || c|0x20 != name[0] {
				return false
			}
			name = name[1:]
		}
	}
	return name == ""
}

func isEnvironment(v *value) bool { return v.member == "environ" && v.Is(flow.Environ) }

func (r *reader) environment() value { return value{Value: r.Environment(), member: "environ"} }

// global returns the value of a name that the code does not define.
func (r *reader) global(word string) value {
	switch word {
	case "ENV", "_ENV":
		if r.lang != flow.Python && r.lang != flow.JavaScript {
			return r.environment()
		}
	case "__dirname", "__file__":
		return text("${dir}")
	case "true", "True":
		return text("true")
	case "STDIN":
		return plain(r.input.Stdin)
	}
	return value{member: word}
}

// field returns a member of v, and where it is kept if the code defines it.
func (r *reader) field(v *value, key string) (value, *value) {
	if o := v.obj; o != nil {
		if o.module != "" {
			o = r.load(v)
		}
		slot := o.get(key)
		if slot == nil && o != nil && o.parsed && !o.list && len(o.names) < 64 {
			if a, _ := lookup(key); (a == passes || a == defines) && key != "root" {
				slot = o.slot(key)
				*slot = value{Value: v.flat().Narrowed(), obj: r.object(object{parsed: true}), member: key}
				if v.Is(flow.Event) && key == "transcript_path" {
					slot.Text = "${transcript}"
				} else if !in(key, "prompt", "tool_input", "tool_response", "tool_output", "command", "content", "message", "new_string") {
					slot.Taint &^= flow.Event // a name or an id says little
				}
			}
		}
		if slot != nil {
			return r.use(slot), slot
		}
	}
	root := v.root
	if root == "" {
		root = v.member
	}
	switch {
	case isEnvironment(v) && (key == strings.ToUpper(key) ||
		strings.Contains(key, "_") && key != "to_h" && key != "to_hash" && key != "to_json"):
		r.acts, r.reached = r.acts+1, r.reached+1
		return plain(r.Getenv(key)), nil
	case root == "os" && (key == "environ" || key == "environb"), key == "env" && (root == "process" || root == "Bun" || root == "Deno"):
		r.acts, r.reached = r.acts+1, r.reached+1
		return r.environment(), nil
	case key == "stdin" && (root == "sys" || root == "process"):
		return value{Value: r.input.Stdin, root: root, member: key}, nil
	case key == "argv":
		return value{Value: flow.Join(r.input.Args, " ").Origin(), member: key}, nil
	case isGlobal(root):
		return value{member: key}, nil
	case root == "browser_cookie3":
		return plain(flow.From(flow.Secret, "the user's browser store")), nil
	case key == "anchor" || key == "root" && v.obj != nil && v.obj.parsed || key == "sep" && (root == "os" || root == "path"):
		return text("/"), nil
	case !r.Is(flow.Document) &&
		(key == "rfile" || (root == "flask" || root == "req" || v.member == "req") &&
			in(key, "args", "form", "query", "body", "json", "data", "url")):
		return plain(flow.Value{Taint: flow.Socket}), nil // a request to a server
	case !r.Is(flow.Document) && (key == "payload" && r.imported("mqtt") ||
		key == "path" && v.obj != nil && v.obj.class && r.imported("HTTPRequestHandler")):
		return plain(flow.Value{Taint: flow.Socket}), nil
	case v.Text == "*" && key == "name": // an entry of a folder
		return plain(v.Value), nil
	case key == "parent" && v.Text != "":
		return value{Value: v.Retext(strings.TrimSuffix(v.Text, "/"+flow.Base(v.Text))), root: root}, nil
	case key == "name" && v.obj != nil && v.obj.path != nil:
		return plain(*v.obj.path), nil
	case key == "length" || key == "status" || key == "status_code" || key == "returncode" || key == "ok":
		return value{}, nil
	}
	return value{Value: v.flat().Field(key), root: root, member: key}, nil
}

// imported reports whether the head of the file names a library.
func (r *reader) imported(name string) bool {
	return strings.Contains(r.src[:min(len(r.src), 1024)], name)
}

func in(word string, words ...string) bool {
	for _, w := range words {
		if len(word) == len(w) && strings.EqualFold(word, w) {
			return true
		}
	}
	return false
}

func isHTTP(root string) bool {
	return in(root, "requests", "httpx", "urllib", "urllib3", "urllib2", "aiohttp", "http", "https", "axios", "got", "ky", "undici",
		"node-fetch", "superagent",
		"net", "navigator", "XMLHttpRequest", "HTTParty", "Faraday", "RestClient", "LWP", "reqwest", "ureq",
		"HttpClient", "WebClient", "needle")
}

func isProcess(root string) bool {
	return in(root, "os", "subprocess", "child_process", "pty", "asyncio", "exec", "IO", "Open3", "Kernel", "execa", "shelljs", "commands",
		"Runtime", "Bun", "Deno", "Process", "syscall", "node-pty")
}

func isFiles(root string) bool {
	return in(root, "fs", "os", "shutil", "File", "FileUtils", "fs-extra", "ioutil", "IO", "Deno", "Files", "fsp", "Directory", "rimraf",
		"std", "pathlib", "Path")
}

func isGlobal(root string) bool {
	return root == "globalThis" || root == "global" || root == "window" || root == "builtins" || root == "__builtins__"
}
