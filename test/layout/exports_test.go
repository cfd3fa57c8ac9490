package layout_test

import (
	"go/ast"
	"go/parser"
	"go/token"
	"maps"
	"path"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
)

// A name is declared at the level of the package in that folder.
type name struct{ folder, ident string }

// exports is what the module declares and uses. It comes from syntax alone, which is quick and covers every system.
type exports struct {
	declared map[name]string // by the file that holds it
	used     []name
	// brings lists what the user of a name gets with it: the types in its signature, or the rest of its enumeration.
	brings map[name][]name
}

// An exported name is a contract for good, so none is made without a user.
func TestEveryExportedNameIsUsedElsewhere(t *testing.T) {
	e := exports{declared: map[name]string{}, brings: map[name][]name{}}
	eachFile(t, ".go", func(rel string) {
		file, err := parser.ParseFile(token.NewFileSet(), filepath.Join(root, rel), nil, parser.SkipObjectResolution)
		if err != nil {
			t.Fatal(err)
		}
		e.noteUses(file)
		if !strings.HasSuffix(rel, "_test.go") && !strings.HasPrefix(rel, "test/") && !strings.Contains(rel, "/internal/") && file.Name.Name != "main" {
			e.noteDeclarations(rel, file)
		}
	})
	if len(e.declared) == 0 {
		t.Fatal("found no exported name")
	}
	for i := 0; i < len(e.used); i++ {
		n := e.used[i]
		e.used = append(e.used, e.brings[n]...)
		delete(e.brings, n)
		delete(e.declared, n)
	}
	unused := map[string][]string{}
	for n, file := range e.declared {
		unused[file] = append(unused[file], n.ident)
	}
	for _, file := range slices.Sorted(maps.Keys(unused)) {
		slices.Sort(unused[file])
		t.Errorf("%s exports what no other package uses: %s", file, strings.Join(unused[file], ", "))
	}
}

func (e *exports) noteUses(file *ast.File) {
	folders := map[string]string{}
	for _, spec := range file.Imports {
		imported, _ := strconv.Unquote(spec.Path.Value)
		if folder, own := strings.CutPrefix(imported, "emend/"); own && spec.Name != nil {
			folders[spec.Name.Name] = folder
		} else if own {
			folders[path.Base(folder)] = folder
		}
	}
	for node := range ast.Preorder(file) {
		if selector, ok := node.(*ast.SelectorExpr); ok {
			if pkg, ok := selector.X.(*ast.Ident); ok && folders[pkg.Name] != "" {
				e.used = append(e.used, name{folders[pkg.Name], selector.Sel.Name})
			}
		}
	}
}

func (e *exports) noteDeclarations(rel string, file *ast.File) {
	declare := func(ident *ast.Ident, with []string) {
		n := name{path.Dir(rel), ident.Name}
		if ident.IsExported() && e.declared[n] == "" {
			e.declared[n] = rel
		}
		for _, other := range with {
			e.brings[n] = append(e.brings[n], name{n.folder, other})
		}
	}
	for _, decl := range file.Decls {
		if f, ok := decl.(*ast.FuncDecl); ok && f.Recv == nil {
			declare(f.Name, typesIn(f.Type))
		} else if ok && f.Name.IsExported() {
			declare(ast.NewIdent(typesIn(f.Recv.List[0].Type)[0]), typesIn(f.Type))
		} else if group, ok := decl.(*ast.GenDecl); ok {
			for _, spec := range group.Specs {
				switch spec := spec.(type) {
				case *ast.TypeSpec:
					declare(spec.Name, typesIn(spec.Type))
				case *ast.ValueSpec:
					for _, ident := range spec.Names {
						declare(ident, append(typesIn(spec.Type), constants(group)...))
					}
				}
			}
		}
	}
}

func constants(group *ast.GenDecl) (names []string) {
	for _, spec := range group.Specs {
		if value, ok := spec.(*ast.ValueSpec); ok && group.Tok == token.CONST {
			for _, ident := range value.Names {
				names = append(names, ident.Name)
			}
		}
	}
	return names
}

// typesIn returns the package's own names that a type shows to other packages.
func typesIn(expr ast.Expr) (names []string) {
	if expr == nil {
		return nil
	}
	ast.Inspect(expr, func(node ast.Node) bool {
		switch node := node.(type) {
		case *ast.Ident:
			names = append(names, node.Name)
		case *ast.StructType:
			for _, field := range node.Fields.List {
				if len(field.Names) == 0 || slices.ContainsFunc(field.Names, (*ast.Ident).IsExported) {
					names = append(names, typesIn(field.Type)...)
				}
			}
		case *ast.Field:
			names = append(names, typesIn(node.Type)...)
		case *ast.SelectorExpr:
		default:
			return true
		}
		return false
	})
	return names
}
