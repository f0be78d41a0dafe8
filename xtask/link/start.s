# The static program's first instructions. The C library is about to relocate a hundred pages of
# data, with a page fault for each. One madvise gets them all; where it fails, nothing is lost.
    .text
    .globl longrein_start
longrein_start:
    mov %rdx, %r8                         # _start reads this register
    lea __init_array_start(%rip), %rdi    # the first page of data
    and $-4096, %rdi
    lea _edata(%rip), %rsi                # its length
    sub %rdi, %rsi
    mov $23, %edx                         # MADV_POPULATE_WRITE
    mov $28, %eax                         # SYS_madvise
    syscall
    mov %r8, %rdx
    jmp _start

    .section .note.GNU-stack, "", @progbits
