# Signs of a broken environment. The first `pattern` that is found decides. `says` may use the pattern's groups,
# and names the axis that would help. `runner` limits an entry to one runner.
- pattern: 'undefined symbol: (?:_dl_sym|_dl_addr|__\w+_finite|__malloc_hook)|GLIBC_PRIVATE'
  says: this glibc is too new for the wheel; try an older system, such as image=debian:11
- pattern: 'cannot enable executable stack'
  says: this glibc is too new for a wheel that needs an executable stack; try image=debian:12
- pattern: 'version .GLIBC_([0-9.]+). not found'
  says: this glibc is too old (the wheel needs \1); try a newer image, or an earlier as_of
- pattern: 'version .((?:GLIBCXX|CXXABI)_[0-9.]+). not found'
  says: the C++ library is too old (the wheel needs \1); try a newer image
- pattern: '(?i)libcuda\.so(?:\.1)?: cannot open|nvcuda\.dll|no NVIDIA driver|CUDA driver version is insufficient|NVIDIA driver on your system is too old|No CUDA GPUs are available|no CUDA-capable device'
  says: there is no CUDA driver or GPU in sight; set the cuda axis on a machine with a GPU, or cuda=cpu
# CUDA's errors 222 and 36: the features that a driver of an older minor version lacks.
- pattern: 'PTX was compiled with an unsupported toolchain|cudaErrorUnsupportedPtxVersion|cudaErrorCallRequiresNewerDriver|API call is not supported in the installed CUDA driver'
  says: the driver is too old for a feature of this CUDA version; update the driver, or try a lower value of the cuda axis
# Paddle loads these at run time, and says so in one of two ways.
- pattern: 'dynamic library \(((?:lib)?(?:cu|nccl|nvrtc)[\w.]*)\) that Paddle depends on'
  says: Paddle cannot load \1, and Paddle 2's wheels bring no CUDA toolkit or cuDNN; install both for this CUDA version and add their folders to LD_LIBRARY_PATH, or set an image that has them
- pattern: 'Cannot load cudnn shared library'
  says: Paddle cannot load cuDNN, which Paddle 2's wheels do not bring; install it for this CUDA version and add its folder to LD_LIBRARY_PATH, or set an image that has it
- pattern: 'CUDA unknown error|cudaErrorUnknown|CUDA_ERROR_UNKNOWN'
  says: CUDA could not start, as happens when /dev/nvidia-uvm is missing; install nvidia-modprobe, or run any CUDA program once outside the sandbox
- pattern: 'no kernel image is available|not compiled with CUDA enabled'
  says: this build has no code for the GPU; try another value of the cuda axis
- pattern: '(lib(?:cudart|cudnn|cublas|nccl|cusparse|cupti)[\w.]*): cannot open shared object'
  says: the CUDA library \1 is missing; add its folder to LD_LIBRARY_PATH, try an image that has that CUDA version, or cuda=cpu
- pattern: 'libGL\.so\.1: cannot open'
  says: the shared library libGL.so.1 is missing; set an image with system_packages [libgl1]
- pattern: '(libg(?:thread|lib)-2\.0\.so\.0): cannot open'
  says: the shared library \1 is missing; set an image with system_packages [libglib2.0-0]
- pattern: 'libgomp\.so\.1: cannot open'
  says: the shared library libgomp.so.1 is missing; set an image with system_packages [libgomp1]
- pattern: '(lib(?:ssl|crypto)\.so\.1[0-9.]*): cannot open'
  says: the shared library \1 is missing, as on every new system; try image=debian:11
- pattern: '([\w.+-]{1,80}\.so[0-9.]*): cannot open shared object'
  says: the shared library \1 is missing; set an image, and name its package under system_packages
- pattern: 'Wine lacks|unimplemented function|STATUS_ENTRYPOINT_NOT_FOUND'
  runner: wine
  says: Wine lacks a function that the packages call; try a newer Wine, an earlier as_of, or real Windows
- pattern: 'DLL load failed|STATUS_DLL_NOT_FOUND|WinError (?:126|127|1114)\]|Could not find module .{1,300}\.dll'
  says: a DLL is missing or will not load; try packages.msvc-runtime, another version of the package, or real Windows
- pattern: 'SIGILL|STATUS_ILLEGAL_INSTRUCTION|Illegal instruction'
  says: an illegal instruction, so the wheel needs a newer CPU (often AVX); try another version of the package
- pattern: 'compiled using NumPy 1\.x|numpy\.dtype size changed|_ARRAY_API not found'
  says: a NumPy ABI mismatch, with a package built for NumPy 1; try packages.numpy="<2", or an earlier as_of
- pattern: 'numpy\.(?:ndarray|ufunc) size changed|compiled against (?:API|ABI) version|numpy\._?core\.multiarray failed to import'
  says: a NumPy ABI mismatch, with a package built for another NumPy; vary packages.numpy, or use as_of=release
- pattern: 'module .numpy. has no attribute .(\w+)'
  says: this NumPy no longer has numpy.\1; try an earlier as_of, or an older packages.numpy
- pattern: 'Descriptors cannot (?:not )?be created directly'
  says: protobuf is too new for the package; try packages.protobuf="<3.21", or an earlier as_of
- pattern: "No module named '(distutils|imp|cgi|asyncore|pipes|imghdr|lib2to3)\\b|module '(collections|pkgutil|inspect)' has no attribute|cannot import name '\\w+' from '(collections)'"
  says: this Python no longer has what the packages need of \1\2\3; try an older python
- pattern: "No module named 'pkg_resources'"
  says: this setuptools no longer has pkg_resources; try packages.setuptools="<81", or an earlier as_of
- pattern: "No module named '(\\w+)'"
  says: nothing installed provides the module \1; add its package under packages
- pattern: 'undefined symbol: (\w{1,60})'
  says: two compiled packages do not match (\1); take both from one day, with as_of=release
- pattern: 'Temporary failure in name resolution|Network is unreachable|Name or service not known|getaddrinfo failed'
  says: "the script wants the network; allow its hosts with --allow-download, or under downloads"
- pattern: 'Read-only file system'
  says: the script writes outside its own folders; write to the working folder, ~ or the temporary folder
- pattern: 'No space left on device'
  says: the disk is full; free some space, or run `repro cache prune`
- pattern: 'killed: out of memory|^MemoryError'
  says: it ran out of memory; raise the case's memory, or run fewer cells at once with -j
- pattern: '^still running after'
  says: "it outlasted its timeout; raise the case's timeout, or make the symptom hang: true"
- pattern: '^SyntaxError'
  says: the script or a package does not parse on this Python; try another python
