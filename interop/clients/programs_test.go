package clients

import (
	"net"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/sluice/sluice/interop/peers"
)

const (
	redisPyPackage = "redis==8.2.1"
	ioredisPackage = "ioredis@6.2.0"
	// testdata/pom.xml holds Jedis's version.
	copyDependencies = "org.apache.maven.plugins:maven-dependency-plugin:3.8.1:copy-dependencies"
)

func redisPy(t *testing.T) player {
	dir := install(t, "redis-py", redisPyPackage, func(dir string) [][]string {
		return [][]string{
			{"python3", "-m", "venv", dir},
			{filepath.Join(dir, "bin", "pip"), "install", redisPyPackage},
		}
	})
	return program(filepath.Join(dir, "bin", "python"), "testdata/pipeline.py")
}

func ioredis(t *testing.T) player {
	dir := install(t, "ioredis", ioredisPackage, func(dir string) [][]string {
		return [][]string{
			{"npm", "install", "--prefix", dir, "--no-audit", "--no-fund", "--ignore-scripts", ioredisPackage},
		}
	})
	t.Setenv("NODE_PATH", filepath.Join(dir, "node_modules"))
	return program("node", "testdata/pipeline.cjs")
}

func jedis(t *testing.T) player {
	const pom = "testdata/pom.xml"
	recipe, err := os.ReadFile(pom)
	check(t, err)
	dir := install(t, "jedis", string(recipe), func(dir string) [][]string {
		return [][]string{
			{"mvn", "--batch-mode", "--quiet", "--file", pom, copyDependencies, "-DoutputDirectory=" + dir},
		}
	})
	jars, classes := filepath.Join(dir, "*"), t.TempDir()
	_, err = peers.Run(t.Context(), "", "javac", "-cp", jars, "-d", classes, "testdata/Pipeline.java")
	check(t, err)
	return program("java", "-cp", classes+string(os.PathListSeparator)+jars, "Pipeline")
}

func install(t *testing.T, name, recipe string, commands func(dir string) [][]string) string {
	dir, err := peers.Install(name, recipe, func(dir string) error {
		for _, command := range commands(dir) {
			if _, err := peers.Run(t.Context(), "", command[0], command[1:]...); err != nil {
				return err
			}
		}
		return nil
	})
	check(t, err)
	return dir
}

// program plays a role by running a program with the host, port and role after args.
func program(path string, args ...string) player {
	return func(t *testing.T, addr, role string) string {
		host, port, err := net.SplitHostPort(addr)
		check(t, err)
		output, err := peers.Run(roleContext(t), "", path, slices.Concat(args, []string{host, port, role})...)
		check(t, err)
		return output
	}
}
