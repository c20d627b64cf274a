project(
  'ungarble',
  meson_version: '>=1.4',
  default_options: ['buildtype=release'],
)

advice = '''
  Debian or Ubuntu: sudo apt install build-essential python3-dev
  Fedora: sudo dnf install gcc python3-devel
  macOS: xcode-select --install
  Windows: install the C++ Build Tools of Visual Studio'''
if not add_languages('c', native: false, required: false)
  error('Installing ungarble from source needs a C compiler, and none was found.' + advice)
endif
cc = meson.get_compiler('c')
py = import('python').find_installation(pure: false)
headers = py.dependency(required: false)
if not headers.found() or not cc.has_header('Python.h', dependencies: headers)
  error('Installing ungarble from source needs the C headers of Python, which are missing.' + advice)
endif
fs = import('fs')
maths = cc.find_library('m', required: false)
cython = find_program('cython')

# Kernels that gain from wider vectors. On x86-64 they are compiled a second time, for AVX2, and
# `_kernels.py` chooses a variant at run time.
vector_kernels = [
  'devices/_fingerprint_kernels.py',
  'devices/marks/_mark_kernels.py',
  'diagnosis/buffers/_entropy_kernels.py',
  'diagnosis/evidence/_code_length_kernels.py',
  'diagnosis/evidence/_map_kernels.py',
  'diagnosis/evidence/_measure_kernels.py',
  'diagnosis/evidence/_seam_kernels.py',
  'diagnosis/evidence/reference/_feature_kernels.py',
  'diagnosis/faults/layout/_layout_kernels.py',
  'diagnosis/faults/permutation/_regression_kernels.py',
  'diagnosis/faults/tiles/_placement_kernels.py',
  'transforms/_sampling_kernels.py',
]
scalar_kernels = [
  'datasets/codecs/jpeg/_huffman_kernels.py',
  'diagnosis/evidence/_markov_kernels.py',
  'diagnosis/evidence/_step_kernels.py',
  'diagnosis/evidence/_view_kernels.py',
  'diagnosis/faults/_value_kernels.py',
  'diagnosis/faults/permutation/_growth_kernels.py',
  'optimize/mip/_propagation_kernels.py',
  'optimize/tours/_tour_kernels.py',
]

# Every variant must give the same bits, so the compiler may neither reorder arithmetic nor fuse a
# multiplication with an addition. The other flags only let it vectorise more loops.
if cc.get_argument_syntax() == 'msvc'
  c_args = ['/fp:precise']
  avx2_args = ['/arch:AVX2']
else
  c_args = ['-ffp-contract=off', '-fno-math-errno', '-fno-trapping-math']
  c_args += cc.get_supported_arguments('--param=vect-max-version-for-alias-checks=40')
  avx2_args = ['-mavx2']
endif

cython_args = ['-3', '--shared', 'ungarble._cython_runtime', '-I', meson.current_source_dir() / 'src']
foreach directive : [
  'auto_pickle=False',
  'binding=False',
  'boundscheck=' + get_option('boundscheck').to_string('True', 'False'),
  'cdivision=True',
  'infer_types=True',
  'initializedcheck=False',
  'wraparound=False',
]
  cython_args += ['-X', directive]
endforeach

# Cython's support code for typed arrays is compiled once, and not into each module.
py.extension_module(
  '_cython_runtime',
  custom_target(
    output: '_cython_runtime.c',
    command: [cython, '-3', '--generate-shared', '@OUTPUT@'],
  ),
  override_options: ['optimization=1'],
  subdir: 'ungarble',
  install: true,
)

foreach path : vector_kernels + scalar_kernels
  folder = 'ungarble' / fs.parent(path)
  variants = {fs.stem(path): []}
  if path in vector_kernels and host_machine.cpu_family() == 'x86_64'
    variants += {fs.stem(path) + '_avx2': avx2_args}
  endif
  foreach name, variant_args : variants
    module = folder.replace('/', '.') + '.' + name
    py.extension_module(
      name,
      custom_target(
        input: 'src/ungarble' / path,
        output: name + '.c',
        depend_files: 'src/ungarble/_arithmetic.pxd',
        command: [cython, cython_args, '--module-name', module, '@INPUT@', '-o', '@OUTPUT@'],
      ),
      c_args: c_args + variant_args,
      dependencies: maths,
      subdir: folder,
      install: true,
    )
  endforeach
endforeach

# Everything else in the package is installed as it is, but for the caches of a working copy.
list_caches = 'import glob, sys; print(*glob.glob("**/__pycache__", root_dir=sys.argv[1], recursive=True))'
package = meson.current_source_dir() / 'src/ungarble'
caches = run_command(py, '-c', list_caches, package, check: true).stdout().split()
install_subdir(
  'src/ungarble',
  install_dir: py.get_install_dir(),
  install_tag: 'python-runtime',
  exclude_directories: caches,
  exclude_files: vector_kernels + scalar_kernels + ['_arithmetic.pxd'],
)
