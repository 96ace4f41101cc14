package deps

import "testing"

var markerValues = map[string]string{"python_full_version": "3.11.7", "python_version": "3.11", "sys_platform": "linux", "os_name": "posix"}

func TestMarkers(t *testing.T) {
	for marker, want := range map[string]bool{
		"python_full_version < '3.9'": false, "python_full_version >= '3.11'": true, "python_version > '3.11'": false,
		"python_full_version == '3.11.*'": true, "python_full_version != '3.1.*'": true, "'3.12' <= python_version": false,
		"python_full_version ~= '3.10'": true, "python_full_version ~= '3.10.0'": false, "python_version == '3.11.0'": true,
		"'nux' in sys_platform": true, "sys_platform not in 'linux darwin'": false,
		"os_name == 'posix' or os_name == 'nt' and sys_platform == 'win32'":   true,
		"(os_name == 'posix' or os_name == 'nt') and sys_platform == 'win32'": false,
	} {
		if got, err := holds(marker, markerValues); got != want || err != nil {
			t.Errorf("%s: %v, %v", marker, got, err)
		}
	}
	for _, marker := range []string{
		"os_name", "nothing == 'a'", "(os_name == 'a'", "os_name == 'a", "os_name == 'a' and", "os_name == 'a')",
	} {
		if _, err := holds(marker, markerValues); err == nil {
			t.Errorf("accepted %s", marker)
		}
	}
}

func FuzzMarker(f *testing.F) {
	f.Add("python_full_version == '3.11.*' or ('a' in os_name and python_version ~= '3.1')")
	f.Fuzz(func(t *testing.T, marker string) {
		if got, err := holds(marker, markerValues); err == nil && marker != "" && len(marker) < 50 {
			if again, err := holds("("+marker+")", markerValues); err != nil || again != got {
				t.Errorf("%q is %v, but in brackets %v, %v", marker, got, again, err)
			}
		}
	})
}
